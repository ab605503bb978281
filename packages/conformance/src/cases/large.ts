import { type DType, fromBytes, type Shape, type Tensor } from '@tensorloom/core';
import { attention, layerNorm } from '@tensorloom/core/fused';
import { type Case, comparison, procedure } from '../harness/case.js';
import { compare } from '../harness/compare.js';
import { type Input, input, type Layout } from '../harness/inputs.js';
import type { Bench, Tolerance } from '../harness/trial.js';
import { integers, small, uniform } from '../harness/values.js';

// A WebGPU grid ends at 65,535 workgroups along each axis, so these need a folded one or a loop.

/** Their product is a little over that limit. Both are prime, so no power of two leads to a row with the same values. */
const [REPEATS, ROWS] = [263, 251];
const WORKGROUP = 256;
const TILED_BATCH = 37;

export function* largeCases(): Iterable<Case> {
  const whole = (dtype: DType, ...shape: Shape) => input(dtype, [ROWS, ...shape], small(dtype, 99));
  const unit = (...shape: Shape) => input('float32', [ROWS, ...shape], uniform(-1, 1));
  const composite = { accuracy: 'composite', magnitude: 1 } as const;
  const picks = input('int32', [ROWS, WORKGROUP + 1], integers(0, 4));

  yield comparison('sum', 'float32', 'twenty-million-ones', {
    inputs: [input('float32', [1], [1])],
    run: ([one]) => one.broadcastTo([20_000_000]).sum(),
    expected: [{ dtype: 'float32', shape: [], values: [20_000_000] }],
  });
  yield procedure('neg', 'uint8', 'grid', denseMap);
  yield repeated('takeAlongAxis', [whole('float32', 5), picks], ([x, picks]) => x.takeAlongAxis(picks, -1));
  yield repeated('sum', [whole('float32', WORKGROUP + 1)], ([x]) => x.sum(-1));
  yield repeated('cumSum', [whole('float32', 5)], ([x]) => x.cumSum(-1));
  yield repeated('argSort', [whole('float32', 5)], ([x]) => x.argSort(-1));
  yield repeated('matmul', [whole('float32', 2, 3), whole('float32', 3, 2)], ([a, b]) => a.matmul(b));
  yield repeated('softmax', [unit(9)], ([x]) => x.softmax(), composite);
  yield repeated('layerNorm', [unit(9)], ([x]) => layerNorm(x, null, null, { eps: 1 }), composite);
  yield repeated('attention', [unit(1, 4), unit(2, 4), unit(2, 4)], ([q, k, v]) => attention(q, k, v), composite);

  // A backend saves its larger tiles for products that have enough of them to fill a GPU.
  yield manyTiles('float32', 'many-tiles-of-128', [132, 20, 136], 'dense');
  yield manyTiles('float32', 'many-ragged-tiles-of-128', [129, 17, 131], 'transposed');
  yield manyTiles('float32', 'many-ragged-tiles-of-64', [63, 33, 193], 'dense');
  yield manyTiles('float16', 'many-tiles-of-64', [64, 20, 196], 'transposed');
}

/** The backend runs `op` on the inputs repeated along a new first axis. The reference only needs to run it once. */
function repeated(name: string, inputs: Input[], op: (inputs: Tensor[]) => Tensor, tolerance?: Tolerance): Case {
  const repeat = (x: Tensor) => x.broadcastTo([REPEATS, ...x.shape]);
  return comparison(name, inputs[0].dtype, 'grid', {
    inputs,
    run: (operands) => op(operands.map(repeat)),
    expected: (operands) => repeat(op(operands)),
    ...tolerance,
  });
}

function manyTiles(dtype: DType, topic: string, [m, k, n]: Shape, layout: Layout): Case {
  const repeat = (x: Tensor) => x.broadcastTo([TILED_BATCH, ...x.shape]);
  return comparison('matmul', dtype, topic, {
    inputs: [input(dtype, [m, k], small(dtype)), input(dtype, [k, n], small(dtype), layout)],
    run: ([a, b]) => repeat(a).matmul(repeat(b)),
    expected: ([a, b]) => repeat(a.matmul(b)),
  });
}

/** Past the limit even at four elements to a thread. */
async function denseMap({ device, scope }: Bench): Promise<void> {
  const bytes = new Uint8Array(REPEATS * ROWS * WORKGROUP * 4);
  for (let i = 0; i < bytes.length; i++) bytes[i] = i % ROWS;
  const spec = { dtype: 'uint8', shape: [bytes.length] } as const;
  const values = await scope.run(() => fromBytes(bytes, { ...spec, device }).neg()).data();
  for (let i = 0; i < bytes.length; i++) bytes[i] = -bytes[i];
  compare('the result', { ...spec, values }, { ...spec, values: bytes }, 'exact', [0]);
}
