import {
  ArgumentError,
  CheckError,
  compile,
  DisposedError,
  DTypeError,
  FormatError,
  listBackends,
  ones,
  Scope,
  ShapeError,
  scope,
  TraceError,
  tensor,
} from '@tensorloom/core';
import { SGD } from '@tensorloom/nn';
import { float, loadOnnx, oneOf, operator } from '@tensorloom/onnx';
import { describe, expect, test } from 'vitest';
import { float as floatAttribute, type ModelSpec, model, node, stored, TYPES } from './graphs.js';
import { device, liveOn, load, run } from './loading.js';

const int64 = (...values: (number | bigint)[]) => stored('int64', values);

/** An operator that gives its input back, and notes each call. */
function spy() {
  const devices: string[] = [];
  const Spy = operator({
    inputs: ['tensor'],
    run([x], _, node) {
      devices.push(node.device.name);
      return x;
    },
  });
  return { devices, operators: { 'test.Spy': Spy } };
}

const FLATTEN: ModelSpec = {
  inputs: { x: ['float32', ['batch', 2, 2]] },
  initializers: { zero: int64(0), one: int64(1), rest: int64(-1), end: int64(2n ** 63n - 1n) },
  nodes: [
    node('x -> shape', 'Shape'),
    node('shape, zero -> batch', 'Gather'),
    node('batch -> seen', 'test.Spy'),
    node('seen, rest -> flat', 'Concat', { axis: 0 }),
    node('x, flat -> rows', 'Reshape'),
    node('rows, one, end, one -> y', 'Slice'),
  ],
  outputs: { y: ['float32', ['batch', 3]] },
};
const SQUARE = [
  [1, 2],
  [3, 4],
];

describe('shapes and constants', () => {
  test('shapes are worked out on the host, once for each set of input shapes', async () => {
    const { devices, operators } = spy();
    const graph = await load(FLATTEN, { operators });
    expect(graph.isStatic).toBe(true);
    for (const batch of [1, 2, 1, 2]) {
      expect((await run(graph, { x: Array(batch).fill(SQUARE) })).y).toEqual(Array(batch).fill([2, 3, 4]));
    }
    expect(devices).toEqual(['host', 'host']);
    expect(listBackends().map(({ name }) => name)).toEqual(['cpu']);
  });

  test('constants are folded at loading, and what they came from is freed', async () => {
    const { devices, operators } = spy();
    const before = liveOn().liveBytes;
    const graph = await load(
      {
        inputs: { x: 'int32' },
        initializers: { table: stored('int32', [...Array(5000).keys()]), at: int64(4998, 7) },
        nodes: [node('table, at -> two', 'Gather'), node('two -> seen', 'test.Spy'), node('x, seen -> y', 'Add')],
        outputs: ['y'],
      },
      { operators },
    );
    expect(devices).toEqual(['cpu']);
    expect(liveOn().liveBytes - before).toBeLessThan(1000);
    expect(await run(graph, { x: [1, 1] })).toEqual({ y: [4999, 8] });
    expect(devices).toEqual(['cpu']);
  });

  test('random values are never folded', async () => {
    const graph = await load({ nodes: [node('-> y', 'RandomUniform', { shape: [4] })], outputs: ['y'] });
    expect(await run(graph)).not.toEqual(await run(graph));
  });

  test('an output may be an input, a constant or a shape', async () => {
    const graph = await load({
      inputs: { x: 'float32' },
      initializers: { c: stored('float32', [5]) },
      nodes: [node('x -> same', 'Identity'), node('x -> shape', 'Shape')],
      outputs: ['x', 'same', 'c', 'shape'],
    });
    for (const _ of [1, 2])
      expect(await run(graph, { x: [1, 2] })).toEqual({ x: [1, 2], same: [1, 2], c: [5], shape: [2] });
  });

  test('sizes that come from the data are read between compiled stretches', async () => {
    const graph = await load({
      inputs: { x: 'float32', shape: 'int64' },
      nodes: [node('x, shape -> rows', 'Reshape'), node('rows -> places', 'NonZero'), node('places -> y', 'Neg')],
      outputs: ['y'],
    });
    expect(graph.isStatic).toBe(false);
    expect((await run(graph, { x: [0, 1, 0, 1], shape: [4] })).y).toEqual([[-1, -3]]);
    expect((await run(graph, { x: [0, 0, 0, 1], shape: [2, 2] })).y).toEqual([[-1], [-1]]);
    expect(() => graph.forward({})).toThrow(
      new TraceError('forward: this graph has to wait for the values of "shape". Use `await graph.run(inputs)`.'),
    );
  });
});

describe('int64', () => {
  const binary = (op: string): ModelSpec => ({
    inputs: { a: 'int64', b: 'int64' },
    nodes: [node('a, b -> y', op)],
    outputs: ['y'],
  });

  test('a constant that does not fit is an error', async () => {
    const loading = load({ ...binary('Add'), initializers: { b: int64(2 ** 31) } });
    await expect(loading).rejects.toThrow(DTypeError);
    await expect(loading).rejects.toThrow(/"b" has the value 2147483648/);
  });

  test('a result that does not fit is an error, and one at the limit is not', async () => {
    const [add, mul] = [await load(binary('Add')), await load(binary('Mul'))];
    expect(await run(add, { a: [2 ** 31 - 2], b: [1] })).toEqual({ y: [2 ** 31 - 1] });
    await expect(run(add, { a: [2 ** 31 - 1], b: [1] })).rejects.toThrow(CheckError);
    await expect(run(mul, { a: [65536], b: [65536] })).rejects.toThrow(/Mul node "y": a value does not fit/);
  });

  test('a huge constant is no sentinel unless it is near the end, and is used as a bound', async () => {
    const withConstant = (op: string, b: bigint) => load({ ...binary(op), initializers: { b: int64(b) } });
    await expect(withConstant('Mul', 6364136223846793005n)).rejects.toThrow(DTypeError);
    for (const op of ['Mod', 'BitwiseAnd'])
      await expect(withConstant(op, 2n ** 63n - 1n)).rejects.toThrow(/node "y": "b" does not fit/);
    expect(await run(await withConstant('Mod', 2n ** 31n - 1n), { a: [-5] })).toEqual({ y: [2 ** 31 - 6] });
    for (const bound of [2n ** 63n - 2n, 2n ** 62n - 1n])
      expect(await run(await withConstant('Min', bound), { a: [7] })).toEqual({ y: [7] });
  });

  test.each([
    ['Neg', 'x', {}, [-(2 ** 31)], [5], [-5]],
    ['Abs', 'x', {}, [-(2 ** 31)], [-5], [5]],
    ['Gemm', 'x, x', {}, [[1e5]], [[3]], [[9]]],
    ['ReduceMean', 'x', {}, [2e9, 2e9, 2e9], [1e9, 1e9], [1e9]],
    ['ReduceL2', 'x', {}, [3e4, 4e4, 12e4], [3, 4], [5]],
    ['ScatterElements', 'x, first, x', { reduction: 'add' }, [2e9], [3], [6]],
    ['ScatterND', 'x, tuple, x', { reduction: 'mul' }, [1e5], [3], [9]],
  ])('%s does not wrap unseen', async (op, inputs, attributes, large, small, y) => {
    const graph = await load({
      inputs: { x: 'int64' },
      initializers: { first: int64(0), tuple: stored('int64', [0], [1, 1]) },
      nodes: [node(`${inputs} -> y`, op, attributes)],
      outputs: ['y'],
    });
    await expect(run(graph, { x: large })).rejects.toThrow(/does not fit in the 32 bits/);
    expect(await run(graph, { x: small })).toEqual({ y });
  });

  test('that holds on the host too', async () => {
    const graph = await load({
      inputs: { x: 'float32' },
      initializers: { large: int64(2 ** 30) },
      nodes: [node('x -> n', 'Shape'), node('n, large -> wrapped', 'Mul'), node('x, wrapped -> y', 'Reshape')],
      outputs: ['y'],
    });
    await expect(run(graph, { x: [1, 2, 3, 4] })).rejects.toThrow(/Mul node "wrapped": a value does not fit/);
  });

  test('and of a cast, but for an infinity', async () => {
    const graph = await load({
      inputs: { x: 'float32' },
      nodes: [node('x -> y', 'Cast', { to: TYPES.int64 })],
      outputs: ['y'],
    });
    expect((await run(graph, { x: [-2.5, -Infinity] })).y[0]).toBe(-2);
    await expect(run(graph, { x: [3e9, 0] })).rejects.toThrow(CheckError);
  });
});

describe('errors', () => {
  test('all that is unsupported is named at once', async () => {
    const loading = load({
      inputs: { x: 'float32', text: 'string' },
      nodes: [
        node('x -> a', 'Weave'),
        node('a -> b', 'my.Spin'),
        node('b -> c', 'constructor'),
        node('x -> d', 'Relu', { leak: 1 }),
        node('x -> e', 'Add'),
      ],
      outputs: ['c', 'd', 'e'],
    });
    await expect(loading).rejects.toThrow(FormatError);
    await expect(loading).rejects.toThrow(
      [
        'The input text: string is not supported',
        'Weave',
        'my.Spin',
        'constructor',
        'Relu: its attribute leak is not supported',
        'Add: it lacks its input 1',
      ].join('\n  '),
    );
  });

  test.each([
    [() => ({ x: ones([1, 2, 3]) }), ShapeError, 'the input "x" must have the shape [batch, 2, 2], but has [1, 2, 3]'],
    [() => ({ x: ones([2, 2]) }), ShapeError, 'but has [2, 2]'],
    [() => ({ x: ones([1, 2, 2], { dtype: 'int32' }) }), DTypeError, 'the input "x" must be float32, but is int32'],
    [() => ({}), ArgumentError, 'the input "x" is missing'],
    [() => ({ X: ones([1, 2, 2]) }), ArgumentError, `there is no input "X"; the graph's inputs are "x"`],
    [() => ({ x: [1] }), ArgumentError, 'must be a tensor'],
    [() => ones([1, 2, 2]), ArgumentError, 'expected an object of tensors by name'],
  ])('wrong input %#', async (inputs, type, message) => {
    const running = (await load(FLATTEN, { operators: spy().operators })).run(inputs() as never);
    await expect(running).rejects.toThrow(type);
    await expect(running).rejects.toThrow(message);
  });

  test('a shape of a billion numbers is refused', async () => {
    const nodes = [node('count -> shape', 'ConstantOfShape'), node('x, shape -> y', 'Reshape')];
    const loading = load({ inputs: { x: 'float32' }, initializers: { count: int64(1e9) }, nodes, outputs: ['y'] });
    await expect(loading).rejects.toThrow(/^ConstantOfShape node "shape": .*'host'/);
  });

  test('a failure inside names its node', async () => {
    const graph = await load({
      inputs: { a: 'float32', b: 'float32' },
      nodes: [node('a, b -> y', 'MatMul')],
      outputs: ['y'],
    });
    await expect(run(graph, { a: [[1, 2]], b: [[1]] })).rejects.toThrow(/^MatMul node "y": .*\[1, 2\].*\[1, 1\]/);
  });
});

describe('memory', () => {
  const SPEC: ModelSpec = {
    inputs: { x: 'float32' },
    initializers: { w: stored('float32', [1, 0, 2]) },
    nodes: [node('x, w -> p', 'Mul'), node('p -> places', 'NonZero'), node('places, p -> y', 'test.Fussy')],
    outputs: ['y', 'p'],
  };
  const operators = {
    'test.Fussy': operator({ inputs: ['tensor', 'tensor'], run: ([places]) => places.reshape([2]) }),
  };

  test('runs leave nothing, failed ones included, and dispose frees the rest', async () => {
    const before = liveOn();
    const graph = await load(SPEC, { operators });
    await run(graph, { x: [1, 1, 1] });
    const loaded = liveOn();
    await Promise.all([run(graph, { x: [2, 2, 2] }), run(graph, { x: [3, 3, 3] })]);
    await expect(run(graph, { x: [0, 1, 1] })).rejects.toThrow(ShapeError);
    expect(liveOn()).toEqual(loaded);
    graph.dispose();
    expect(liveOn()).toEqual(before);
    await expect(run(graph, { x: [1, 1, 1] })).rejects.toThrow(DisposedError);
  });

  test('a failed load leaves nothing', async () => {
    const before = liveOn();
    const initializers = { w: stored('float32', [1, 2]), a: stored('int32', [1, 2]), b: stored('int32', [1, 2, 3]) };
    const nodes = [node('w -> u', 'Neg'), node('a -> c', 'Neg'), node('c, b -> y', 'Add')];
    await expect(loadOnnx(model({ initializers, nodes, outputs: ['u', 'y'] }))).rejects.toThrow(ShapeError);
    expect(liveOn()).toEqual(before);
  });

  test('a run survives the end of its inputs and of the scope that it began in', async () => {
    const graph = await load(SPEC, { operators });
    const owner = new Scope();
    const running = owner.run(() => graph.run({ x: tensor([1, 1, 1]) }));
    owner.dispose();
    const { y, p } = await running;
    expect([await y.array(), await p.array()]).toEqual([
      [0, 2],
      [1, 0, 2],
    ]);
  });
});

describe('training', () => {
  const TIED: ModelSpec = {
    inputs: { x: ['float32', ['batch', 2]] },
    initializers: {
      'layer.weight': stored('float32', [1, 2], [1, 2]),
      half: stored('float32', [0.5], []),
      rest: int64(-1),
    },
    nodes: [
      node('layer.weight -> column', 'Transpose'),
      node('x, column -> h', 'MatMul'),
      node('h, layer.weight -> wide', 'MatMul'),
      node('wide, half -> halved', 'Mul'),
      node('x -> n', 'Shape', { end: 1 }),
      node('n, rest -> shape', 'Concat', { axis: 0 }),
      node('halved, shape -> y', 'Reshape'),
    ],
    outputs: ['y'],
  };

  test.each([
    ['eagerly', <Step>(step: Step) => step],
    ['compiled', compile],
  ])('a static graph trains %s, and run sees the new weights', async (_, wrap) => {
    const graph = await load(TIED);
    expect([...graph.stateDict().keys()]).toEqual(['layer.weight']);
    expect((await run(graph, { x: [[1, 1]] })).y).toEqual([[1.5, 3]]);
    const optimizer = new SGD(graph, { lr: 1 });
    const step = wrap(() =>
      optimizer.step(graph.valueAndGrad(() => graph.forward({ x: ones([1, 2], { device }) }).y.sum())[1]),
    );
    scope(step as () => void);
    // The loss is (w₀ + w₁)² / 2, so each weight's gradient is 3.
    expect(await graph.parameters().get('layer.weight')?.array()).toEqual([[-2, -1]]);
    expect((await run(graph, { x: [[1, 1]] })).y).toEqual([[3, 1.5]]);
  });

  test('an initializer that goes into a shape is not trained', async () => {
    const graph = await load({
      inputs: { x: 'float32' },
      initializers: { factors: stored('float32', [0.5, 2]) },
      nodes: [
        node('x -> shape', 'Shape'),
        node('shape -> lengths', 'Cast', { to: TYPES.float32 }),
        node('lengths, factors -> scaled', 'Mul'),
        node('scaled -> target', 'Cast', { to: TYPES.int64 }),
        node('x, target -> y', 'Reshape'),
      ],
      outputs: ['y'],
    });
    expect([graph.parameters().size, graph.isStatic]).toEqual([0, true]);
    expect(await run(graph, { x: SQUARE })).toEqual({ y: [[1, 2, 3, 4]] });
  });

  test('running statistics are not trained', async () => {
    const names = ['scale', 'bias', 'mean', 'variance'];
    const graph = await load({
      inputs: { x: 'float32' },
      initializers: Object.fromEntries(names.map((name) => [name, stored('float32', [1])])),
      nodes: [node(`x, ${names} -> y`, 'BatchNormalization')],
      outputs: ['y'],
    });
    expect([...graph.parameters().keys()]).toEqual(['scale', 'bias']);
  });
});

describe("a user's operators", () => {
  const Scale = operator({
    inputs: ['tensor', 'number?'],
    attributes: { by: float(2), mode: oneOf('plain') },
    run: ([x, shift = 0], { by }) => x.mul(by).add(shift),
  });
  const using = (op: string, attributes = {}) =>
    load(
      { inputs: { x: 'float32' }, nodes: [node('x -> y', op, attributes)], outputs: ['y'] },
      { operators: { [op]: Scale } },
    );

  test('get their attributes, and replace built-in ones', async () => {
    expect(await run(await using('my.Scale', { by: floatAttribute(3) }), { x: [1] })).toEqual({ y: [3] });
    expect(await run(await using('Relu'), { x: [-1] })).toEqual({ y: [-2] });
    await expect(using('my.Scale', { mode: 'fancy' })).rejects.toThrow('my.Scale: mode = "fancy" is not supported');
  });

  test('must be operators', async () => {
    await expect(load(FLATTEN, { operators: { 'test.Spy': (() => 1) as never } })).rejects.toThrow(ArgumentError);
  });
});
