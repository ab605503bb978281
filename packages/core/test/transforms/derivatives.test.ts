import * as tl from '@tensorloom/core';
import { Linear } from '@tensorloom/nn';
import { afterEach, describe, expect, it } from 'vitest';
import { NOTHING, useFreshDevice, valuesOf } from '../device.js';
import { expectSame, noise } from './compare.js';

const { ArgumentError, DTypeError, hessian, jacobian, jvp, ones, scope, ShapeError, tensor, vjp } = tl;
const fresh = useFreshDevice();
afterEach(() => expect(fresh.live()).toEqual(NOTHING));

describe('a pullback', () => {
  it('may be called again, after its inputs are gone, until it is disposed', () => {
    const fn = tl.checkpoint((x, { y }) => x.square().mul(y).square());
    const pullback = scope(() => vjp(fn, tensor([1, 2]), { y: tensor(1) })[1]);
    const pull = (cotangent) => scope(() => pullback(tensor(cotangent)).map((each) => valuesOf(each.y ?? each)));
    expect([pull([1, 0]), pull([0, 1])]).toEqual([
      [[4, 0], [2]],
      [[0, 32], [32]],
    ]);
    pullback.dispose();
    expect(() => pull([1, 1])).toThrow(tl.DisposedError);
  });

  it('takes null for a cotangent of zero', () => {
    const pull = () => vjp((x) => [x.sqrt(), x.mul(2), x.argMax()], tl.zeros([2]))[1]([null, ones([2]), null]);
    expectSame(pull, () => [tensor([2, 2])]);
  });

  it('can be compiled and mapped', () => {
    scope(() => {
      const [, pullback] = vjp(
        tl.checkpoint((x) => x.exp().square()),
        tl.zeros([2]),
      );
      using compiled = tl.compile(tl.vmap(pullback));
      for (const _ of [1, 2]) expect(valuesOf(compiled(tl.eye(2))[0])).toEqual([2, 0, 0, 2]);
    });
  });
});

describe('jvp', () => {
  it('gives zeros for results that do not move, and skips a tangent of null', () => {
    expectSame(
      () =>
        jvp((x, y) => ({ sum: x.add(y.sqrt()), best: x.argMax() }), [tensor([1, 2]), tensor(0)], [ones([2]), null])[1],
      () => ({ sum: ones([2]), best: tl.zeros([], { dtype: 'int32' }) }),
    );
  });

  it('launches no backward pass', () => {
    scope(() => {
      const [x, w] = [ones([4, 4]), ones([4, 4])];
      expect(fresh.count('dispatches', () => jvp((x) => x.matmul(w).sin(), [x], [x]))).toBe(4);
    });
  });

  it("follows a module's parameters, which the function closes over", () => {
    using layer = new Linear(3, 2);
    const tangents = () =>
      new Map([
        ['bias', ones([2])],
        ['weight', ones([2, 3])],
      ]);
    const slope = () => jvp(() => layer.forward(tensor([1, 2, 3])), [layer.parameters()], [tangents()])[1];
    expectSame(slope, () => tensor([7, 7]));
  });

  it('takes a custom gradient at its word', () => {
    const roundThrough = tl.customGrad((x) => ({ value: x.round(), backward: (g) => [g.mul(3)] }));
    expectSame(
      () => jvp(roundThrough, [tensor(0.4)], [tensor(2)]),
      () => [tensor(0), tensor(6)],
    );
  });
});

it('gives a Jacobian for each pair of a result and an input', () => {
  const fn = ({ a, b }, factor) => [a.matmul(b), b.sum().mul(factor)];
  const [a, b] = [() => noise(1, 2, 3), () => noise(2, 3)];
  const filled = (shape, value) => tl.full(shape, value, { dtype: 'float64' });
  expectSame(
    () => jacobian(fn)({ a: a(), b: b() }, 2),
    () => [
      { a: tl.eye(2).unsqueeze(2).mul(b()), b: a() },
      { a: filled([2, 3], 0), b: filled([3], 2) },
    ],
  );
});

it('gives the Hessian of a quadratic form', () => {
  const a = () => noise(1, 4, 4);
  expectSame(
    () => hessian((x) => x.matmul(a()).matmul(x))(noise(2, 4)),
    () => a().add(a().transpose()),
  );
});

it.each([
  [() => jvp((x) => x, ones([2]), ones([2])), ArgumentError, /primals must be a list/],
  [() => jvp((x) => x, [ones([2])], []), ArgumentError, /tangents must be a list of 1/],
  [() => jvp((x) => x, [ones([2])], [ones([3])]), ShapeError, /tangents\[0\] must have shape \[2\], not \[3\]/],
  [() => vjp((x) => x, ones([2], { dtype: 'int32' })), DTypeError, /vjp: cannot differentiate by a tensor of int32/],
  [() => vjp((x) => x, 3), ArgumentError, /only tensors, not 3/],
  [() => vjp((x) => x.exp().size, ones([2])), ArgumentError, /must return a tensor/],
  [() => vjp((x) => x.exp().reshape([3]), ones([2])), ShapeError, /reshape/],
  [() => vjp((x) => x, ones([2]))[1](ones([2], { dtype: 'float16' })), DTypeError, /cotangent must be float32/],
  [() => jacobian((x) => x.argMax())(ones([2])), DTypeError, /must return floats, not int32/],
  [() => hessian(3), ArgumentError, /hessian: expected a function/],
])('refuses %s', (call, type, message) => {
  expect(() => scope(call)).toThrow(type);
  expect(() => scope(call)).toThrow(message);
});
