import { recordGradient } from '../autograd/tape.js';
import { scalarTypeOf } from '../data/dtype.js';
import { sameShape } from '../data/shape.js';
import { indexAlong, load } from '../formula/term.js';
import type { FusedKernel } from '../kernel/kernel.js';
import { evaluate, evaluateReduction, sumToMatch } from '../ops/evaluate.js';
import { narrow } from '../ops/view.js';
import { launch } from '../tensor/launch.js';
import { scope } from '../tensor/scope.js';
import type { Scalar } from '../tensor/step.js';
import { blankValue, type Value, viewOf } from '../tensor/storage.js';
import { Tensor } from '../tensor/tensor.js';
import { type Attended, attendByBlocks } from './attention-blocks.js';
import { type AttentionInput, type Backward, gradientsByBlocks } from './attention-gradient-blocks.js';
import { describeLoops, MATRIX_LOOPS } from './attention-kernel.js';
import type { AttentionProblem } from './attention-problem.js';

// The forward pass keeps two numbers for each query, and from those the backward pass computes the weights again.

const OP = 'attention';
const TENSORS = ['q', 'k', 'v', 'mask', 'keyLengths'] as const;

/** Attention, with a rule for its gradient on the tape. */
export function attendAndRecord(problem: AttentionProblem): Tensor {
  const given = TENSORS.flatMap((name) => (problem[name] ? [{ name, value: problem[name].value }] : []));
  /** With handles that no tape follows. The backward pass needs new ones, as these will be gone by then. */
  const detached = (): AttentionProblem => ({
    ...problem,
    ...Object.fromEntries(given.map(({ name, value }) => [name, new Tensor(viewOf(value.storage, value))])),
  });
  const attended = scope(() => attendWithStatistics(detached()));
  const [output, peak, total] = [attended.output, attended.peak, attended.total].map(({ value }) => value);
  const result = evaluate(OP, load(output), problem.dtype);

  const sources = given.filter((each): each is { name: AttentionInput; value: Value } => each.name !== 'keyLengths');
  recordGradient({
    inputs: sources.map(({ value }) => value),
    outputs: [result.value],
    saved: [...given.map(({ value }) => value), output, peak, total],
    backward([cotangent], isWanted) {
      const backward = { problem: detached(), cotangent, summaries: summarize(cotangent.value, output, peak, total) };
      const wanted = sources.filter((_, index) => isWanted[index]).map(({ name }) => name);
      const gradients = gradientsOf(backward, wanted);
      return sources.map(({ name, value }) => {
        const gradient = gradients[name];
        return gradient && sumToMatch(load(gradient.value), gradient.shape, value);
      });
    },
  });
  return result;
}

/** The output is not rounded to float16, since the gradients are differences from a product with it. */
function attendWithStatistics(problem: AttentionProblem): Attended {
  const { q, heads, queries, valueDim } = problem;
  const type = scalarTypeOf(problem.dtype);
  const outputs = [valueDim, 1, 1].map((columns) => blankValue(q.device, type, [...heads, queries, columns]));
  const { loops, inputs, scalars } = describeLoops(
    problem,
    outputs.map((value) => [value, 'queries', 'valueDim']),
  );
  const results = launchIfSupported({ kind: 'attention', ...loops }, inputs, outputs, scalars);
  return results ? { output: results[0], peak: results[1], total: results[2] } : attendByBlocks(problem, type);
}

function summarize(cotangent: Value, output: Value, peak: Value, total: Value): Tensor {
  const { dtype } = output.storage;
  const products = load(output).mul(load(cotangent).cast(scalarTypeOf(dtype)));
  const agreement = load(evaluateReduction(OP, 'sum', products, { axes: [output.shape.length - 1], dtype }).value);
  const sum = load(total);
  const inverse = sum.reciprocal().unless(sum.equal(0), 0);
  const column = indexAlong(4);
  return evaluate(OP, load(peak).when(column.equal(0), inverse.when(column.equal(1), agreement)), dtype);
}

function gradientsOf(backward: Backward, wanted: readonly AttentionInput[]): Partial<Record<AttentionInput, Tensor>> {
  const fused = Object.fromEntries(
    wanted.map((name) => [name, name === 'mask' ? undefined : byKernel(backward, name)]),
  );
  const rest = wanted.filter((name) => !fused[name]);
  return rest.length > 0 ? { ...fused, ...gradientsByBlocks(backward, rest) } : fused;
}

function byKernel({ problem, cotangent, summaries }: Backward, of: 'q' | 'k' | 'v'): Tensor | undefined {
  const input = problem[of];
  const [rows, columns] = MATRIX_LOOPS[of];
  const shape = [...problem.heads, problem[rows], problem[columns]];
  // What heads share is summed over them afterwards, and must not be rounded before.
  const output = blankValue(input.device, sameShape(shape, input.shape) ? input.dtype : summaries.dtype, shape);
  const { loops, inputs, scalars } = describeLoops(
    problem,
    [[output, rows, columns]],
    [
      [cotangent.value, 'queries', 'valueDim'],
      [narrow(summaries, summaries.ndim - 1, 0, 1).value, 'queries', 'valueDim'],
    ],
  );
  return launchIfSupported({ kind: 'attentionGradient', of, ...loops }, inputs, [output], scalars)?.[0];
}

function launchIfSupported(kernel: FusedKernel, inputs: Value[], outputs: Value[], scalars: Scalar[]) {
  if (!outputs[0].storage.device.supports(kernel)) return undefined;
  const storageOf = ({ storage }: Value) => storage;
  launch({ kernel, inputs: inputs.map(storageOf), outputs: outputs.map(storageOf), scalars });
  return outputs.map((output) => new Tensor(output));
}
