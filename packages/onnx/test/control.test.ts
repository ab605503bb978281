import { LimitError } from '@tensorloom/core';
import { describe, expect, test } from 'vitest';
import { body, float, type ModelSpec, node, stored } from './graphs.js';
import { liveOn, load, run } from './loading.js';

const scalar = (type: 'int64' | 'float32' | 'bool', value: number) => stored(type, [value], []);
const branch = (op: string, wiring = 'x -> z') => body({ nodes: [node(wiring, op)], outputs: ['z'] });

describe('If', () => {
  test('on a shape keeps a graph static, and runs only its branch', async () => {
    const graph = await load({
      inputs: { x: 'float32' },
      initializers: { one: stored('int64', [1]), first: stored('int64', [0]) },
      nodes: [
        node('x -> rows', 'Shape', { end: 1 }),
        node('rows, one -> isSingle', 'Equal'),
        node('isSingle -> y', 'If', { then_branch: branch('Squeeze', 'x, first -> z'), else_branch: branch('Neg') }),
      ],
      outputs: ['y'],
    });
    expect(graph.isStatic).toBe(true);
    expect(await run(graph, { x: [[1, 2]] })).toEqual({ y: [1, 2] });
    expect(await run(graph, { x: [1, 2] })).toEqual({ y: [-1, -2] });
  });

  test('on data may nest, take a shape from outside, and give a result that its data size', async () => {
    const inner = node('b -> z', 'If', {
      then_branch: branch('NonZero', 'x -> z'),
      else_branch: branch('Reshape', 'x, n -> z'),
    });
    const graph = await load({
      inputs: { a: 'bool', b: 'bool', x: 'int64' },
      nodes: [
        node('x -> n', 'Shape'),
        node('a -> y', 'If', {
          then_branch: body({ nodes: [inner], outputs: ['z'] }),
          else_branch: body({ nodes: [], outputs: ['n'] }),
        }),
      ],
      outputs: ['y'],
    });
    const results = [];
    for (const [a, b] of [
      [true, true],
      [true, false],
      [false, true],
    ])
      results.push((await run(graph, { a, b, x: [0, 7] })).y);
    expect(results).toEqual([[[1]], [0, 7], [2]]);
  });
});

describe('Loop', () => {
  /** Doubles x while it is below a bound, and lists the squares on the way. */
  const DOUBLING: ModelSpec = {
    inputs: { limit: 'int64', x: 'float32', bound: 'float32' },
    nodes: [
      node('limit, , x -> last, squares', 'Loop', {
        body: body({
          inputs: { i: 'int64', going: 'bool', v: 'float32' },
          nodes: [node('v, v -> twice', 'Add'), node('twice, bound -> more', 'Less'), node('v, v -> square', 'Mul')],
          outputs: { more: 'bool', twice: 'float32', square: ['float32', []] },
        }),
      }),
    ],
    outputs: ['last', 'squares'],
  };

  test('ends by its condition or its count, and leaves nothing behind', async () => {
    const before = liveOn();
    const graph = await load(DOUBLING);
    expect(await run(graph, { limit: 100, x: 1, bound: 5 })).toEqual({ last: 8, squares: [1, 4, 16] });
    expect(await run(graph, { limit: 2, x: 1, bound: 5 })).toEqual({ last: 4, squares: [1, 4] });
    expect(await run(graph, { limit: 0, x: 1, bound: 5 })).toEqual({ last: 1, squares: [] });
    await expect(run(graph, { limit: 2, x: [1, 2], bound: 5 })).rejects.toThrow(/^Loop node "last": .*one element/);
    graph.dispose();
    expect(liveOn()).toEqual(before);
  });

  test('gives its counter to slices and to gathers, and carries a sequence', async () => {
    const graph = await load({
      inputs: { x: 'float32' },
      initializers: { three: scalar('int64', 3), yes: scalar('bool', 1), zero: stored('int64', [0]) },
      nodes: [
        node('-> none', 'SequenceEmpty'),
        node('three, yes, none -> parts, picked', 'Loop', {
          body: body({
            inputs: { i: 'int64', going: 'bool', some: 'float32' },
            nodes: [
              node('i, zero -> end', 'Unsqueeze'),
              node('x, zero, end -> head', 'Slice'),
              node('some, head -> more', 'SequenceInsert'),
              node('x, i -> item', 'Gather'),
            ],
            outputs: ['going', 'more', 'item'],
          }),
        }),
        node('parts -> heads', 'ConcatFromSequence', { axis: 0 }),
      ],
      outputs: ['heads', 'picked'],
    });
    expect(await run(graph, { x: [5, 6, 7] })).toEqual({ heads: [5, 5, 6], picked: [5, 6, 7] });
  });
});

test('Scan goes along any axis, in either direction', async () => {
  const sums = body({
    inputs: { sum: 'float32', column: 'float32' },
    nodes: [node('sum, column -> next', 'Add')],
    outputs: ['next', 'next'],
  });
  const axes = {
    scan_input_axes: [-1],
    scan_input_directions: [1],
    scan_output_axes: [1],
    scan_output_directions: [1],
  };
  const graph = await load({
    inputs: { start: 'float32', x: 'float32' },
    nodes: [node('start, x -> total, suffixes', 'Scan', { body: sums, num_scan_inputs: 1, ...axes })],
    outputs: ['total', 'suffixes'],
  });
  expect(await run(graph, { start: [10], x: [[1, 2, 3]] })).toEqual({ total: [16], suffixes: [[16, 15, 13]] });
});

describe("a file's functions", () => {
  const calling = (functions: ModelSpec['functions'], ...nodes: ModelSpec['nodes']) =>
    load({ inputs: { x: 'float32' }, functions, nodes, outputs: ['y'] });

  test('are expanded with the attributes of each call, or their defaults', async () => {
    const leaky = {
      domain: 'my',
      name: 'Leaky',
      input: ['a'],
      output: ['b'],
      attributeProto: [{ name: 'slope', ...float(0.5) }],
      node: [node('a -> b', 'LeakyRelu', { alpha: { type: 1, refAttrName: 'slope' } })],
    };
    const graph = await calling(
      [leaky as never],
      node('x -> a', 'my.Leaky'),
      node('a -> y', 'my.Leaky', { slope: float(0.25) }),
    );
    expect(await run(graph, { x: [-8, 8] })).toEqual({ y: [-1, 8] });
  });

  test('are refused if they call themselves, or multiply without bound', async () => {
    const twice = (name: string, inner: string) => ({
      domain: 'my',
      name,
      input: ['a'],
      output: ['c'],
      node: [node('a -> b', inner), node('b -> c', inner)],
    });
    await expect(calling([twice('F', 'my.F')], node('x -> y', 'my.F'))).rejects.toThrow(LimitError);
    const tower = Array.from({ length: 40 }, (_, i) => twice(`F${i}`, i < 39 ? `my.F${i + 1}` : 'Identity'));
    await expect(calling(tower, node('x -> y', 'my.F0'))).rejects.toThrow(/more than 250000 nodes/);
  });
});
