import { type Tensor, tensor } from '@tensorloom/core';
import { range } from '@tensorloom/core/backend';
import { borrow } from '../harness/borrow.js';
import { type Case, comparison, procedure } from '../harness/case.js';
import { compare } from '../harness/compare.js';
import { input } from '../harness/inputs.js';

// A backend may queue work, but all must take effect in the order of the calls.

export function* queueCases(): Iterable<Case> {
  for (const each of hazards()) yield { ...each, undisturbed: true };
}

function* hazards(): Iterable<Case> {
  const x = input('int32', [67]);
  // Long enough to span several batches, each launch with a scalar of its own and a buffer that was just freed.
  yield comparison('add', 'int32', 'long-chain', {
    inputs: [x],
    run: ([x]) =>
      range(3000).reduce((total, i) => borrow(total, () => (i % 2 ? total.add(i) : total.mul(3))), x.slice()),
  });
  // Each upload gets the buffer that the launch before it has yet to read.
  yield comparison('tensor', 'int32', 'upload-into-busy-buffer', {
    inputs: [x],
    run: ([x], device) => range(40).map((i) => borrow(tensor(new Int32Array(67).fill(i), { device }), (y) => x.add(y))),
  });
  yield comparison('device', 'int32', 'free-busy-buffer', {
    inputs: [x],
    run: ([x], device) => {
      const result = borrow(x.add(1), (y) => y.mul(3));
      device.trim();
      return [result, x.sub(5)];
    },
  });
  yield comparison('sum', 'int32', 'shared-scratch', {
    inputs: [input('int32', [6, 20_001])],
    run: ([x]) => range(6).flatMap((row): Tensor[] => [x.slice(row).sum(), x.slice(row).cumSum()]),
  });

  yield procedure('tensor', 'int32', 'reads-in-flight', async ({ device, scope }) => {
    const base = scope.run(() => tensor(Int32Array.from(range(67)), { device }));
    const reads = await Promise.all(range(100).map((i) => borrow(base.add(i), (sum) => sum.data())));
    for (const [i, values] of reads.entries()) {
      const expected = { dtype: 'int32', shape: [67], values: range(67).map((value) => value + i) } as const;
      compare(`read ${i}`, { ...expected, values }, expected, 'exact', [0]);
    }
  });
}
