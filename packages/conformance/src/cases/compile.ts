import { compile, concat, type DType, rand, type Tensor } from '@tensorloom/core';
import { range } from '@tensorloom/core/backend';
import { attention, layerNorm } from '@tensorloom/core/fused';
import { borrow } from '../harness/borrow.js';
import { type Case, comparison } from '../harness/case.js';
import { type Input, input } from '../harness/inputs.js';
import { type Computation, normwise, type Tolerance } from '../harness/trial.js';
import { small, uniform } from '../harness/values.js';

// Compiled on the backend, against eager on the reference. Fusion makes kernels that no single op does.

const composite: Tolerance = { accuracy: 'composite', magnitude: normwise };

export function* compileCases(): Iterable<Case> {
  const whole = (dtype: DType, ...shape: number[]) => input(dtype, shape, small(dtype));
  const unit = (...shape: number[]) => input('float32', shape, uniform(-1, 1));

  for (const dtype of ['uint8', 'int32', 'uint32', 'float16', 'float32', 'float64'] as const) {
    yield compiled(dtype, 'chain', [whole(dtype, 7, 9), whole(dtype, 9), whole(dtype, 7, 1)], ([x, y, z]) =>
      x.mul(y).add(z).maximum(x).sub(1).square(),
    );
    yield compiled(dtype, 'reduction', [whole(dtype, 7, 70), whole(dtype, 70)], ([x, y]) => [
      x.mul(y).sum(1).add(2),
      x.add(y).argMax(0),
    ]);
  }
  // uint8 wraps between the ops of a fused chain, as it does in memory.
  yield compiled('uint8', 'wrapping', [input('uint8', [99])], ([x]) => x.mul(x).add(200).floorDiv(3).cast('int32'));
  yield compiled('float16', 'cast-is-kept', [unit(1024)], ([x]) => x.cast('float16').cast('float32').sub(x));
  yield compiled(
    'float32',
    'nan-in-passing',
    [whole('float32', 99)],
    ([x]) => {
      const [root, quotient] = [x.mul(x).mul(x).sqrt(), x.div(x.relu())];
      return [root.isNan(), quotient.isFinite(), x.div(x).relu().isNan(), x.reciprocal().abs().max()];
    },
    { accuracy: 'arithmetic' },
  );
  yield compiled(
    'int32',
    'many-inputs',
    range(20).map(() => input('int32', [35])),
    (all) => all.reduce((total, each) => total.mul(3).add(each)),
  );
  yield compiled('int32', 'long-chain', [input('int32', [35])], ([x]) =>
    range(100).reduce((total, i) => total.mul(2 * i + 1).bitwiseXor(x), x),
  );
  yield compiled('float32', 'views', [whole('float32', 6, 8), whole('uint8', 8, 6)], ([x, y]) =>
    x.add(1).transpose().mul(y).flip(0).slice([1], [0, null, 2]).tril().sub(2),
  );
  yield compiled('float16', 'joins', [whole('float16', 5, 3), whole('float16', 5, 2)], ([x, y]) =>
    concat([x.neg(), y.add(1), x], 1)
      .pad(
        [
          [1, 0],
          [1, 2],
        ],
        3,
      )
      .mul(2),
  );
  yield compiled('float32', 'random', [whole('float32', 5, 70)], ([x], device) =>
    rand([5, 70], { seed: 3, device }).less(0.5).where(x, 0).sum(0),
  );
  yield compiled(
    'float32',
    'every-kernel',
    [whole('float32', 9, 35), input('int32', [9, 35], small('int32', 30))],
    ([x, picks]) => {
      const moved = x.add(1).takeAlongAxis(picks, 1).cumSum(1).sort(0);
      return moved.scatterAdd(picks, x, 1).matmul(x.transpose()).relu().max(0);
    },
  );
  yield compiled(
    'float32',
    'transformer-block',
    [unit(19, 32), unit(96, 32), unit(32), unit(32, 32)],
    ([x, qkv, gain, out]) => {
      const packed = layerNorm(x, gain).matmul(qkv.transpose()).mul(0.25).reshape([19, 3, 2, 16]).permute([1, 2, 0, 3]);
      const heads = attention(packed.slice(0), packed.slice(1), packed.slice(2), { causal: true });
      return heads.transpose(0, 1).reshape([19, 32]).matmul(out).gelu({ approximate: 'tanh' }).add(x).logSoftmax();
    },
    composite,
  );
}

/** Calls the function twice, the second time as a replay on other values. */
function compiled(dtype: DType, topic: string, inputs: Input[], computation: Computation, tolerance?: Tolerance): Case {
  const twice = (all: Tensor[], call: (half: Tensor[]) => ReturnType<Computation>) =>
    [all.slice(0, inputs.length), all.slice(inputs.length)].flatMap(call);
  return comparison('compile', dtype, topic, {
    inputs: [...inputs, ...inputs],
    run: (all, device) =>
      borrow(
        compile((half: Tensor[]) => computation(half, device)),
        (call) => twice(all, call),
      ),
    expected: (all, device) => twice(all, (half) => computation(half, device)),
    ...tolerance,
  });
}
