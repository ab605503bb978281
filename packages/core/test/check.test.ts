import { cpu } from '@tensorloom/backend-cpu';
import * as tl from '@tensorloom/core';
import { check, compile, grad, keep, ones, Scope, scope, tensor, variable, zeros } from '@tensorloom/core';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { NOTHING, useFreshDevice, valuesOf } from './device.js';

const fresh = useFreshDevice();

const ints = (values) => tensor(values, { dtype: 'int32' });
const fail = (message = 'it failed') => check(tensor(false), message);
/** A tensor whose reads reject. */
const failed = (message) => scope(() => [fail(message), ones([2])][1]);

/** The message with which each of two reads rejects, or else the values. */
function outcome(result) {
  const read = () => {
    try {
      return valuesOf(result);
    } catch (error) {
      if (!(error instanceof tl.CheckError)) throw error;
      return error.message;
    }
  };
  const first = read();
  expect(read()).toEqual(first);
  return first;
}

describe.each([
  [
    'a scope',
    (fn) =>
      (...args) =>
        scope(() => fn(...args)),
  ],
  [
    'a run of a Scope',
    (fn) =>
      (...args) =>
        new Scope().run(() => fn(...args)),
  ],
  ['a compiled call', compile],
])('a failed check in %s', (_, enclose) => {
  test('rejects what it made, before the check too, and what is derived from that', () => {
    const work = enclose((x) => {
      const early = x.add(1);
      check(x.greater(0), 'not positive');
      return { early, late: x.mul(2) };
    });
    const x = tensor([1, -1]);
    const [bad, good] = [work(x), work(x.abs())];
    expect([good.early, good.late, x].map(outcome)).toEqual([
      [2, 2],
      [2, 2],
      [1, -1],
    ]);
    const derived = [bad.late.slice(0), bad.early.add(good.early).sum(), compile((y) => y.neg())(bad.late)];
    expect([bad.early, bad.late, ...derived].map(outcome)).toEqual(Array(5).fill('not positive'));
  });

  test('rejects the variables that it wrote until they are assigned, and not those that it read', () => {
    const [written, assigned, read] = [0, 0, 5].map((value) => variable(tensor([value, value])));
    const before = written.slice();
    enclose(() => {
      written.write(ones([1]));
      fail();
      assigned.assign(read);
    })();
    expect([written, assigned, read, before].map(outcome)).toEqual(['it failed', 'it failed', [5, 5], [0, 0]]);
    written.assign(read);
    assigned.write(ones([1]));
    expect([written, assigned].map(outcome)).toEqual([[5, 5], 'it failed']);
  });

  test('rejects a view that it returns, and not the tensor behind the view', () => {
    const x = tensor([1, 2]);
    const view = enclose((y) => [fail(), y.flip()][1])(x);
    expect([view, x].map(outcome)).toEqual(['it failed', [1, 2]]);
  });

  test('goes on outwards if there is nothing to cover', () => {
    const validate = enclose(() => fail());
    expect(outcome(scope(() => [validate(), ones([1])][1]))).toBe('it failed');
    validate();
    expect(() => ones([1]).dataSync()).toThrow('it failed');
    expect(outcome(ones([1]))).toEqual([1]);
  });

  test('rejects the gradients of a loss', () => {
    const slope = enclose(grad((x) => [check(x.greater(0), 'not positive'), x.sum()][1]));
    expect([slope(tensor([-1])), slope(tensor([1]))].map(outcome)).toEqual(['not positive', [1]]);
  });

  test('counts when its condition comes from failed work', () => {
    expect(outcome(enclose((x) => [check(x.greater(0), 'its own'), ones([1])][1])(failed('earlier')))).toBe('earlier');
  });

  test.each([
    ['take', (i, options) => tensor([5, 6]).take(i, 0, options), [NaN]],
    ['takeAlongAxis', (i, options) => ints([5, 6]).takeAlongAxis(i, 0, options), [0]],
    ['scatterAdd', (i, options) => zeros([2]).scatterAdd(i, 1, 0, options), [0, 0]],
    ['oneHot', (i, options) => i.oneHot(2, options), [0, 0]],
  ])('is what an index out of range is to %s', (op, run, ignored) => {
    for (const index of [ints([2]), ints([-3]), tensor(Uint32Array.of(2 ** 32 - 1))]) {
      expect(outcome(enclose(run)(index))).toBe(`${op}: an index is out of range for an axis of length 2`);
      expect(outcome(enclose(run)(index, { outOfRange: 'ignore' }))).toEqual(ignored);
    }
    expect(() => run(ints([0]), { outOfRange: 'clamp' })).toThrow(/'error' or 'ignore', not 'clamp'/);
  });

  test('is what a write that does not fit is', () => {
    const write = (start) => {
      const state = variable(zeros([3]));
      enclose((at) => state.write(ones([2]), { start: at }))(ints(start));
      return outcome(state);
    };
    const refusal = expect.stringMatching(/write: start is out of range/);
    expect([1, -3, 2, -1, -4].map(write)).toEqual([[0, 1, 1], [1, 1, 0], refusal, refusal, refusal]);
  });
});

test("an op's failure spares the rest of the scope around it", () => {
  const [picked, other] = scope(() => [ones([2]).take(ints([2])), ones([1])]);
  expect([other, picked].map(outcome)).toEqual([[1], expect.stringMatching(/out of range/)]);
});

test('a scope covers what it keeps, and a read inside it reports the failure there alone', () => {
  let kept: tl.Tensor;
  scope(() => {
    scope(() => {
      kept = keep(ones([1]));
    });
    fail();
  });
  expect([ones([1]), kept].map(outcome)).toEqual([[1], 'it failed']);
  scope(() => {
    fail();
    expect(() => ones([1]).dataSync()).toThrow('it failed');
  });
  expect(outcome(ones([1]))).toEqual([1]);
});

test("a compiled call passes an argument's failure only to what is computed from it", () => {
  const total = variable(zeros([2]));
  const step = compile((a, b) => {
    total.assign(total.add(a));
    return [a.add(1), b.add(1)];
  });
  expect(step(failed(), ones([2])).map(outcome)).toEqual(['it failed', [2, 2]]);
  expect([...step(ones([2]), ones([2])), total].map(outcome)).toEqual([[2, 2], [2, 2], 'it failed']);
});

test('every kind of read rejects, and printing tells why', async () => {
  tl.registerBackend(cpu({ name: 'other' }));
  const other = await tl.getDevice('other');
  const x = failed();
  const reads = [x.data(), x.array(), x.bytes(), x.sum().item(), x.to(other), x.slice([0, 0]).data()];
  for (const { reason } of await Promise.allSettled(reads)) expect(reason).toEqual(new tl.CheckError('it failed'));
  expect(String(x)).toMatch(/unreadable: it failed/);
  expect(outcome(scope(() => [fail(), ones([1], { device: other })][1]))).toBe('it failed');
  await tl.unregisterBackend('other');
});

test('exactly the descendants of a failure reject, in any program', () => {
  const operation = fc.record({ a: fc.nat(), b: fc.nat(), kind: fc.nat(3), holds: fc.nat(20).map(Boolean) });
  const checked = (a, b, holds) => [check(holds, 'it failed'), a.maximum(b)][1];
  const compiled = compile(checked);
  const property = fc.property(fc.array(operation, { minLength: 40, maxLength: 120 }), (operations) =>
    scope(() => {
      const made = [{ value: ones([]), isFailed: false }];
      for (const { a, b, kind, holds } of operations) {
        const [x, y] = [made.at(-1 - (a % Math.min(3, made.length))), made[b % made.length]];
        const run = [(p, q) => p.maximum(q), (...args) => scope(() => checked(...args)), compiled][kind % 3];
        const isFailed = x.isFailed || y.isFailed || (kind % 3 > 0 && !holds);
        made.push({ value: run(x.value, y.value, tensor(holds)), isFailed });
        if (kind === 3) outcome(y.value);
      }
      expect(made.map(({ value }) => outcome(value))).toEqual(
        made.map(({ isFailed }) => (isFailed ? 'it failed' : [1])),
      );
    }),
  );
  fc.assert(property, { seed: 1, numRuns: 60 });
});

test.each([
  ['eager', (fn) => () => scope(fn)],
  ['compiled', compile],
])(
  '%s checks that are never read take no more memory with time, and the first failure is not lost',
  async (_, enclose) => {
    tl.registerBackend(cpu({ name: 'small', memoryLimit: 32 * 256 }));
    const device = await tl.getDevice('small');
    const count = scope(() => variable(zeros([], { device })));
    const step = enclose(() => {
      check(count.notEqual(100), 'the hundredth');
      check(count.notEqual(200), 'the two hundredth');
      count.assign(count.add(1));
    });
    for (let i = 0; i < 2000; i++) step();
    expect(outcome(count)).toBe('the hundredth');
    await tl.unregisterBackend('small');
  },
);

test("the outcomes of checks are freed with what they cover, and are never the user's bytes", () => {
  const run = () => {
    const picked = scope(() => ones([4]).take(ints([1, 9])));
    expect(fresh.live()).toEqual({ tensors: 1, bytes: 8 });
    picked.dispose();
    return fresh.device.stats().pooledBytes;
  };
  expect(run()).toBe(run());
  expect(fresh.live()).toEqual(NOTHING);
});

test('flags that were merged are not merged again once the merged one has passed, and stay if it has failed', () => {
  const checked = (holds) => scope(() => [check(tensor(holds), 'it failed'), ones([2])][1]);
  const parts = Array.from({ length: 20 }, () => checked(true));
  const total = () => parts.reduce((sum, part) => sum.add(part));
  const spoiled = total().add(checked(false));
  expect(outcome([...parts, spoiled].reduce((sum, part) => sum.add(part)))).toBe('it failed');
  expect(outcome(total())).toEqual([20, 20]);
  expect(fresh.count('dispatches', total)).toBe(19);
  expect(outcome(spoiled)).toBe('it failed');
});

test('a compiled function follows a variable that it only reads, however long that has stayed the same', () => {
  const weight = variable(scope(() => ones([2, 2])));
  const read = compile(() => weight.slice(0).add(1));
  const afterRest = (change) => {
    for (let call = 0; call < 3; call++) outcome(read());
    change();
    return outcome(read());
  };
  expect(afterRest(() => weight.write(zeros([1, 2])))).toEqual([1, 1]);
  expect(afterRest(compile(() => weight.write(ones([1, 2]))))).toEqual([2, 2]);
  const square = () => tl.arange(4).reshape([2, 2]).cast('float32');
  expect(afterRest(() => weight.assign(square().transpose()))).toEqual([1, 3]);
  // The verdict reaches the variable only when the scope ends, which is after a call has seen it without one.
  const failLate = () =>
    scope(() => {
      weight.assign(square());
      read();
      fail();
    });
  expect(afterRest(failLate)).toBe('it failed');
  expect(afterRest(() => weight.assign(square()))).toEqual([1, 2]);
  expect(() => afterRest(() => weight.dispose())).toThrow(tl.DisposedError);
});
