import {
  CheckError,
  check,
  compile,
  type Device,
  scatter,
  type Tensor,
  tensor,
  variable,
  zeros,
} from '@tensorloom/core';
import { borrow } from '../harness/borrow.js';
import { type Case, procedure } from '../harness/case.js';
import { demand } from '../harness/compare.js';
import type { Bench } from '../harness/trial.js';

// A check is a small kernel whose result a later read fetches, often after its inputs' buffers have been used again.

export function* checkCases(): Iterable<Case> {
  const positive = (x: Tensor) => {
    check(x.greater(0), 'not positive');
    return x.add(1);
  };
  yield procedure('check', 'bool', 'eager', (bench) => tryCheck(positive, bench));
  yield procedure('check', 'bool', 'compiled', (bench) => {
    const compiled = compile(positive);
    return tryCheck(compiled, bench).finally(compiled.dispose);
  });
  yield procedure('check', 'bool', 'merged', tryMerging);
  for (const [op, run] of Object.entries(INDEXING)) {
    yield procedure(op, 'int32', 'out-of-range', (bench) => tryIndices(run, bench));
  }
}

/** The message of the check that rejects a read, if one does. */
async function failureOf(result: Tensor): Promise<string | undefined> {
  try {
    await result.data();
    return undefined;
  } catch (error) {
    if (error instanceof CheckError) return error.message;
    throw error;
  }
}

async function tryCheck(positive: (x: Tensor) => Tensor, { device, scope }: Bench): Promise<void> {
  const run = (values: Float32Array) => scope.run(() => positive(tensor(values, { device })));
  const good = new Float32Array(5001).fill(1);
  for (const place of [0, 2500, 5000]) {
    const [before, failed, after] = [good, good.with(place, -1), good].map(run);
    for (const sound of [after, before]) demand(!(await failureOf(sound)), 'a check failed though its condition holds');
    for (const spoiled of [failed, failed, scope.run(() => failed.add(after))]) {
      demand((await failureOf(spoiled)) === 'not positive', `a false at ${place} of ${good.length} went unnoticed`);
    }
  }
}

/** A result that depends on many checks has their outcomes merged on the device. */
async function tryMerging({ device, scope }: Bench): Promise<void> {
  for (const failing of [[], [0], [7, 20], [29]]) {
    let total = scope.run(() => zeros([], { device }));
    for (let step = 0; step < 30; step++) {
      total = scope.run(() => {
        check(tensor(!failing.includes(step), { device }), `step ${step}`);
        return total.add(1);
      });
    }
    const [found, wanted] = [await failureOf(total), failing.length > 0 ? `step ${failing[0]}` : undefined];
    demand(found === wanted, `the first failure of 30 checks was given as ${found}, but is ${wanted}`);
  }
}

const LENGTH = 5;

function row(device: Device): Tensor {
  return zeros([LENGTH], { device });
}

const INDEXING: Record<string, (indices: Tensor) => Tensor> = {
  take: (indices) => row(indices.device).take(indices),
  takeAlongAxis: (indices) => row(indices.device).takeAlongAxis(indices, 0),
  scatterAdd: (indices) => row(indices.device).scatterAdd(indices, 1, 0),
  scatter: (indices) => scatter(row(indices.device), indices, 1, 0),
  oneHot: (indices) => indices.oneHot(LENGTH),
  write: (indices) =>
    borrow(variable(row(indices.device)), (state) => {
      state.write(row(indices.device).slice([0, 1]), { start: indices.slice(-1) });
      return state.slice();
    }),
};

async function tryIndices(run: (indices: Tensor) => Tensor, { device, scope }: Bench): Promise<void> {
  for (const last of [LENGTH - 1, LENGTH, -LENGTH, -LENGTH - 1, 2 ** 31 - 1, -(2 ** 31)]) {
    const result = scope.run(() => run(tensor(new Int32Array(70).with(-1, last), { device })));
    const isRefused = /out of range/.test((await failureOf(result)) ?? '');
    const isOutside = last >= LENGTH || last < -LENGTH;
    demand(isRefused === isOutside, `index ${last} of ${LENGTH} was ${isRefused ? 'refused' : 'taken'}`);
  }
}
