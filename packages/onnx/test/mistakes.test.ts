import { DisposedError, tensor } from '@tensorloom/core';
import { int, loadOnnx, operator } from '@tensorloom/onnx';
import { expect, test } from 'vitest';
import { type ModelSpec, model, node, stored } from './graphs.js';
import { liveOn, load, run } from './loading.js';

const single = (op: string): ModelSpec => ({ inputs: { x: 'float32' }, nodes: [node('x -> y', op)], outputs: ['y'] });

test('a graph that is disposed during a run does not go on with the weights of its file', async () => {
  const before = liveOn();
  const graph = await load({
    inputs: { x: 'bool' },
    initializers: { w: stored('float32', [1, 2]) },
    nodes: [node('w, x -> some', 'Compress'), node('w, x -> y', 'Compress')],
    outputs: ['some', 'y'],
  });
  const running = run(graph, { x: [true, false] });
  graph.dispose();
  await expect(running).rejects.toThrow(
    new DisposedError('run: this ONNX graph was disposed before the run had ended'),
  );
  expect(liveOn()).toEqual(before);
});

test('an input that was disposed is named', async () => {
  const [graph, x] = [await load(single('Relu')), tensor([1])];
  x.dispose();
  await expect(graph.run({ x })).rejects.toThrow(new DisposedError('run: the input "x" was disposed'));
});

test('the opset of a file that names only that of another domain is not guessed', async () => {
  const bytes = Buffer.from(model(single('Softmax')));
  // These four bytes import version 21 of the default domain.
  const at = bytes.lastIndexOf(Buffer.from([0x42, 2, 0x10, 21]));
  const without = Buffer.concat([bytes.subarray(0, at), bytes.subarray(at + 4)]);
  await expect(loadOnnx(without)).rejects.toThrow(/it names no opset for Softmax/);
});

test.each([
  [{ inputs: ['Numbers'] }, /has an input of the unknown kind "Numbers"/],
  [{ inputs: ['...tensor', 'number'] }, /only as its last input/],
  [{ attributes: { by: 2 } }, /must declare its attribute by/],
  [{ attributes: { by: int } }, /must declare its attribute by/],
])('an operator with %o is refused', async (fields, message) => {
  const own = { ...operator({ inputs: ['tensor'], run: ([x]) => x }), ...(fields as object) };
  await expect(load(single('my.Own'), { operators: { 'my.Own': own } })).rejects.toThrow(message);
});
