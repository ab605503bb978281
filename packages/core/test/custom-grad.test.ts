import * as tl from '@tensorloom/core';
import { describe, expect, test, vi } from 'vitest';
import { NOTHING, useFreshDevice, valuesOf } from './device.js';

const { checkpoint, compile, customGrad, grad, ones, scope, tensor, variable } = tl;
const fresh = useFreshDevice();

/** x³, whose backward pass uses both its input and something that it made. */
const cube = customGrad((x) => {
  const squared = x.square();
  return { value: x.mul(squared).stopGradient(), backward: (g) => [g.mul(squared.mul(2).add(x.square()))] };
});

describe('customGrad', () => {
  test('replaces the gradient, and leaves the value', () => {
    const roundThrough = customGrad((x) => ({ value: x.round(), backward: (g) => g }));
    const clipGradient = customGrad((x, limit) => ({ value: x, backward: (g) => g.clamp(-limit, limit) }));
    const x = tensor([0.4, 2.6]);
    expect(valuesOf(roundThrough(x))).toEqual([0, 3]);
    expect(valuesOf(grad((y) => roundThrough(y).square().sum())(x))).toEqual([0, 6]);
    expect(valuesOf(grad((y) => clipGradient(y, 1).mul(5).add(y).sum())(x))).toEqual([2, 2]);
  });

  test('nests with grad, compile and checkpoint, and frees what it kept', () => {
    const x = tensor(2);
    const loss = (y) => cube(y.mul(1));
    for (const wrap of [(fn) => fn, compile, checkpoint, (fn) => compile(checkpoint(fn))]) {
      scope(() => {
        const first = grad(wrap(loss));
        const derivatives = [first, grad(first), grad(grad(first)), compile(first), compile(grad(wrap(first)))];
        expect(derivatives.map((derivative) => valuesOf(derivative(x))[0])).toEqual([12, 12, 6, 12, 12]);
      });
      expect(fresh.live()).toEqual({ tensors: 1, bytes: 4 });
    }
  });

  test('takes and gives structures, with zeros for an unused result and null for no gradient', () => {
    const both = customGrad(({ a, b }, _picks, c) => ({
      value: { sum: a.add(b).add(c), difference: a.sub(b) },
      backward: ({ sum, difference }) => [
        { b: sum.sub(difference), a: sum.add(difference).cast('float64') },
        null,
        null,
      ],
    }));
    const loss = ([a, b, c]) => both({ a, b }, tensor(0, { dtype: 'int32' }), c).difference.mul(3);
    const gradients = grad(loss)([1, 2, 3].map((value) => tensor(value)));
    expect(gradients.map(valuesOf)).toEqual([[3], [-3], [0]]);
    expect(gradients[0].dtype).toBe('float32');
  });

  test.each([
    ['grad', grad],
    ['compile', (fn) => compile(grad(fn))],
    ['checkpoint', (fn) => grad(checkpoint(fn))],
  ])('under %s, backward may close over a constant that its scope has freed', (_, differentiate) => {
    const loss = (x) =>
      scope(() => {
        const slopes = tensor([2, 3]).square();
        return customGrad((y) => ({ value: y, backward: (g) => g.mul(slopes) }))(x).sum();
      });
    expect(valuesOf(differentiate(loss)(ones([2])))).toEqual([4, 9]);
  });

  test.each([
    ['plain', (fn) => fn],
    ['checkpointed', checkpoint],
  ])('%s calls in a row may each close over what an earlier one kept', (_, wrap) => {
    const loss = (x) => {
      const slope = tensor(1).add(1);
      const doubled = customGrad((y) => ({ value: y.mul(slope), backward: (g) => g.mul(slope) }));
      // Neither a call that is not differentiated, nor one that only an inner grad is, keeps anything for the others.
      doubled(tensor(1));
      grad(doubled)(tensor(1));
      return [1, 2, 3].reduce((y) => wrap(doubled)(y), x).square();
    };
    scope(() => expect([grad(loss), grad(grad(loss))].map((fn) => valuesOf(fn(tensor(3))))).toEqual([[384], [128]]));
    expect(fresh.live()).toEqual(NOTHING);
  });

  test('a chain of calls looks at each tensor once, not once a call', () => {
    const negated = customGrad((x) => ({ value: x.neg(), backward: (g) => g.neg() }));
    const looks = vi.spyOn(tl.Tensor.prototype, 'isDisposed', 'get');
    const chain = (x) => Array.from({ length: 301 }).reduce((y) => negated(y), x);
    expect(valuesOf(grad(chain)(tensor(3)))).toEqual([-1]);
    expect(looks.mock.calls.length).toBeLessThan(10 * 301);
    looks.mockRestore();
  });

  test('refuses to lose the gradient of what the function closes over', () => {
    const w = variable(tensor(2));
    const scaledBy = (factor) => customGrad((x) => ({ value: x.mul(factor()), backward: (g) => g.mul(factor()) }));
    const slope = (fn) => tl.valueAndGradOf(new Map([['w', w]]), () => fn(w))[1].get('w');
    expect(() => slope(scaledBy(() => w))).toThrow(/closes over a tensor \[\].*Pass it as an argument/);
    expect(() => slope(scaledBy(checkpoint(() => w.exp())))).toThrow(tl.TraceError);
    expect(valuesOf(slope(scaledBy(() => w.stopGradient())))).toEqual([2]);
  });

  test.each([
    [(x) => x, /must return \{ value, backward \}/],
    [() => ({ value: 1, backward: (g) => g }), /value must be a tensor/],
    [(x) => ({ value: x, backward: () => {} }), /each of 2 arguments, not undefined/],
    [(x) => ({ value: x, backward: (g) => g }), /each of 2 arguments, not a list of 1/],
    [(x) => ({ value: x, backward: (g) => [g.sum(), null] }), /argument 0 must have shape \[2\], not \[\]/],
    [(x) => ({ value: x, backward: (g) => [g, { typo: g }] }), /no gradient for argument 1\['y'\]/],
    [(x) => ({ value: x, backward: async (g) => [g, null] }), /synchronous/],
  ])('names what is wrong, and leaks nothing: %s', (fn, message) => {
    const loss = (x) => customGrad(fn)(x.exp(), { y: x }).sum();
    expect(() => scope(() => grad(loss)(ones([2])))).toThrow(message);
    expect(fresh.live()).toEqual(NOTHING);
  });
});
