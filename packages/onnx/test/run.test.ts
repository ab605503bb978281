import { cpu } from '@tensorloom/backend-cpu';
import { init, registerBackend, tensor } from '@tensorloom/core';
import { loadOnnx } from '@tensorloom/onnx';
import { expect, test } from 'vitest';
import { model, node, stored } from './graphs.js';

registerBackend(cpu());
await init();

test('a shape is worked out on the host, with an open end', async () => {
  const graph = await loadOnnx(
    model({
      inputs: { x: ['float32', ['batch', 2, 2]] },
      initializers: {
        zero: stored('int64', [0]),
        one: stored('int64', [1]),
        rest: stored('int64', [-1]),
        end: stored('int64', [2n ** 63n - 1n]),
      },
      nodes: [
        node('x -> shape', 'Shape'),
        node('shape, zero -> batch', 'Gather'),
        node('batch, rest -> flat', 'Concat', { axis: 0 }),
        node('x, flat -> rows', 'Reshape'),
        node('rows, one, end, one -> y', 'Slice'),
        node('y -> places', 'NonZero'),
      ],
      outputs: ['y', 'places'],
    }),
  );
  const { y, places } = await graph.run({ x: tensor([1, 0, 3, 4], { shape: [1, 2, 2] }) });
  expect(await y.array()).toEqual([[0, 3, 4]]);
  expect(await places.array()).toEqual([
    [0, 0],
    [1, 2],
  ]);
});
