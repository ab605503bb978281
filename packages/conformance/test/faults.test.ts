import { runConformance } from '@tensorloom/conformance';
import { denseLayout, forEachStep, narrowLoop, sizeOf, storedElements, withLoops } from '@tensorloom/core/backend';
import { expect, it } from 'vitest';
import { confusing, rewriting, wrapped } from './wrap.js';

const withInputs = (kernel, change) => ({ ...kernel, inputs: kernel.inputs.map(change) });

/** The expression, with more nodes that work on its result. They get its index and type. */
const followedBy = (expression, more) => [...expression, ...more(expression.length - 1, expression.at(-1).type)];

/** A map kernel whose result goes through more nodes, if it has the op and the type. */
const distorting = (op, type, more) =>
  rewriting(
    (kernel) =>
      kernel.kind === 'map' &&
      kernel.body.at(-1).op === op &&
      kernel.body.at(-1).type === type && { ...kernel, body: followedBy(kernel.body, more) },
  );

/** Runs `run` in place of each launch of one kind of kernel. It gets the operands as typed arrays. */
const intercepting = (kind, run, extra = {}) =>
  wrapped((backend) => ({
    ...extra,
    launch(program, launch) {
      const { kernel } = program;
      const proceed = () => backend.launch(program, launch);
      if (kernel.kind !== kind) return proceed();
      const [x] = launch.inputs.map((bytes, i) => storedElements(bytes, kernel.inputs[i].dtype));
      return run({ kernel, proceed, x, out: storedElements(launch.outputs[0], kernel.outputs[0].dtype) });
    },
  }));

// Each with the part of the suite that is run on it, to be quick, and the case that must be the first to fail.
const FAULTS = {
  'the last element is dropped past one workgroup': [
    rewriting(
      (kernel) =>
        kernel.kind === 'map' &&
        kernel.shape[0] % 256 === 1 &&
        narrowLoop(kernel, 0, 0, kernel.shape[0] - (kernel.shape[0] > 1)),
    ),
    'layout/',
    'layout/maximum/bool/lengths',
  ],
  'max loses a NaN': [
    rewriting(
      (kernel) =>
        kernel.reduction === 'max' && {
          ...kernel,
          prologue: followedBy(kernel.prologue, (x, type) => [
            { op: 'isNan', type: 'bool', args: [x] },
            { op: 'constant', type, value: '-Infinity' },
            { op: 'where', type, args: [x + 1, x + 2, x] },
          ]),
        },
    ),
    'reduce/max/float32',
    'reduce/max/float32/special',
  ],
  'strides are ignored': [
    rewriting((kernel) => withInputs(kernel, (input) => ({ ...input, strides: denseLayout(kernel.shape).strides }))),
    'layout/*/float32',
    'layout/contiguous/float32/views',
  ],
  'an offset into a packed word is rounded down': [
    rewriting((kernel) =>
      withInputs(kernel, (input) => (input.dtype === 'float16' ? { ...input, offset: input.offset & ~1 } : input)),
    ),
    'layout/*/float16',
    'layout/contiguous/float16/views',
  ],
  'freed buffers leak': [
    wrapped((backend) => {
      let held = 0;
      return {
        allocate(bytes) {
          held += bytes;
          if (held > 2 ** 32) throw new RangeError('The heap is full');
          return backend.allocate(bytes);
        },
      };
    }),
    'device/',
    'device/device/uint8/leak-of-buffers',
  ],
  'a kernel is compiled for each value of a scalar': [
    wrapped((backend) => {
      const compiled = new Set();
      return {
        launch(program, launch) {
          compiled.add(JSON.stringify([program, launch.scalars]));
          backend.launch(program, launch);
        },
        counters: () => ({ dispatches: 0, submits: 0, kernelsCompiled: compiled.size }),
      };
    }),
    'device/*/float32',
    'device/device/float32/leak-on-repeat',
  ],
  'matmul counts on its output being zero': [
    intercepting('matmul', ({ proceed, out }) => {
      const before = out.slice();
      proceed();
      out.set(out.map((value, i) => value + before[i]));
    }),
    'linalg/matmul/float32',
    'linalg/matmul/float32/values',
  ],
  'a sum reads past the end to fill a vector': [
    rewriting(
      (kernel) =>
        kernel.reduction === 'sum' &&
        withLoops(kernel, kernel.shape.with(-1, (kernel.shape.at(-1) + 3) & ~3), () => ({})),
    ),
    'reduce/sum/float32/whole',
    'reduce/sum/float32/whole',
  ],
  'matmul leaves out the last, partial step of k': [
    rewriting((kernel) => {
      const depth = kernel.shape.at(-1);
      return kernel.kind === 'matmul' && depth > 128 && narrowLoop(kernel, kernel.shape.length - 1, 0, depth & ~15);
    }),
    'linalg/matmul/float32/d',
    'linalg/matmul/float32/depths',
  ],
  'integers pass through float32': [
    distorting('add', 'int32', (x) => [
      { op: 'cast', type: 'float32', args: [x] },
      { op: 'cast', type: 'int32', args: [x + 1] },
    ]),
    'binary/',
    'binary/add/int32/values',
  ],
  'exp is good to 3e-5 only': [
    distorting('exp', 'float32', (x, type) => [
      { op: 'constant', type, value: 1 + 3e-5 },
      { op: 'mul', type, args: [x, x + 1] },
    ]),
    'unary/exp/float32',
    'unary/exp/float32/values',
  ],
  'a cast to float16 does not round': [
    confusing('roundToHalf', 'abs'),
    'compile/*/cast',
    'compile/compile/float16/cast-is-kept',
  ],
  'erf is taken for erfc': [confusing('erfc', 'erf'), 'pytorch/gelu', 'pytorch/gelu/float16/values'],
  'a descending sort is an ascending one reversed': [
    rewriting(
      (kernel) =>
        kernel.descending && {
          ...kernel,
          descending: false,
          outputs: kernel.outputs.map(({ dtype, offset, strides }) => ({
            dtype,
            offset: offset + (kernel.shape.at(-1) - 1) * strides.at(-1),
            strides: strides.with(-1, -strides.at(-1)),
          })),
        },
    ),
    'order/',
    'order/argSort/bool/values',
  ],
  'scatterAdd loses colliding updates': [
    rewriting((kernel) => kernel.kind === 'scatter' && { ...kernel, combine: 'replace' }),
    'index/*/float32',
    'index/scatterAdd/float32/values',
  ],
  'a write through a view clears the rest of its first word': [
    intercepting('map', ({ kernel, proceed, out }) => {
      const [{ dtype, offset }] = kernel.outputs;
      if (kernel.inPlace && dtype === 'uint8') out.fill(0, offset & ~3, offset);
      proceed();
    }),
    'shape/',
    'shape/concat/uint8/values',
  ],
  'a kernel uses its input as scratch': [
    intercepting('scan', ({ proceed, x }) => {
      proceed();
      x.fill(0);
    }),
    'order/',
    'order/cumSum/bool/values',
  ],
  'cumSum adds one by one in float32': [
    intercepting('scan', ({ kernel, proceed, x, out }) => {
      if (sizeOf(kernel.shape) !== kernel.shape.at(-1)) return proceed();
      for (let i = 0; i < kernel.shape.at(-1); i++) out[i] = (out[i - 1] ?? 0) + x[i];
    }),
    'order/cumSum/float32',
    'order/cumSum/float32/pairwise',
  ],
  'a fused softmax does not subtract the maximum': [
    intercepting(
      'softmax',
      ({ kernel, x, out }) =>
        forEachStep(kernel.shape.slice(0, -1), [...kernel.inputs, ...kernel.outputs], ([from, to]) => {
          const weights = x.slice(from, from + kernel.shape.at(-1)).map(Math.exp);
          const total = weights.reduce((a, b) => a + b);
          out.set(
            weights.map((weight) => weight / total),
            to,
          );
        }),
      { offers: { softmax: [] } },
    ),
    /rows\/softmax\/float32\/(values|lengths|beyond)/,
    'rows/softmax/float32/beyond-exp',
  ],
  'the grid ends at 65,535': [
    rewriting((kernel) => kernel.kind === 'matmul' && narrowLoop(kernel, 0, 0, Math.floor(65535 / kernel.shape[1]))),
    'large/matmul*grid',
    'large/matmul/float32/grid',
  ],
  'a read shares memory with the buffer': [
    wrapped(() => ({ read: async (buffer, offset, length) => buffer.subarray(offset, offset + length) })),
    'device/*/float32',
    'device/tensor/float32/copies',
  ],
  'an upload overtakes queued launches': [
    wrapped((backend) => {
      const queue = [];
      return {
        launch: (program, launch) => void queue.push([program, launch]),
        read(...range) {
          for (const call of queue.splice(0)) backend.launch(...call);
          return backend.read(...range);
        },
      };
    }),
    'queue/',
    'queue/tensor/int32/upload-into-busy-buffer',
  ],
  'only long fused expressions misread an offset': [
    rewriting(
      (kernel) =>
        kernel.body?.length > 8 &&
        withInputs(kernel, (input) => ({ ...input, offset: input.offset && input.offset - 1 })),
    ),
    'chain/chain/int32/compiled',
    'chain/chain/int32/compiled',
  ],
};

it.each(Object.entries(FAULTS))('notices that %s', async (_, [plugin, filter, expected]) => {
  const report = await runConformance(plugin, { filter, bail: true });
  expect(report.failed).toBe(1);
  const { name, failure } = report.results.at(-1);
  expect(name).toBe(expected);
  // A wrong answer was seen, rather than the planted fault crashing.
  expect(failure.message).not.toMatch(/TypeError|ReferenceError/);
});

it('finds nothing in a wrapped backend without a fault', async () => {
  const filter = Object.values(FAULTS).map(([, , name]) => name);
  const report = await runConformance(
    wrapped(() => ({})),
    { filter },
  );
  expect(report.failed).toBe(0);
  expect(report.passed).toBeGreaterThanOrEqual(new Set(filter).size);
});
