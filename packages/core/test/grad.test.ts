import * as tl from '@tensorloom/core';
import { attention, layerNorm } from '@tensorloom/core/fused';
import { describe, expect, test } from 'vitest';
import { NOTHING, useFreshDevice, valuesOf } from './device.js';

const { compile, grad, ones, scope, tensor, valueAndGrad, valueAndGradOf, variable } = tl;
const fresh = useFreshDevice();
const int = (values) => tensor(values, { dtype: 'int32' });

describe('grad', () => {
  test('follows the structure of the first argument, and none for what is unused', () => {
    const loss = ({ w, rest }, x) => [w.mul(x).add(rest.get('b')).sum(), { doubled: x.mul(2) }];
    const params = {
      w: tensor([1, 2]),
      rest: new Map([
        ['b', tensor(5)],
        ['unused', ones([3])],
      ]),
    };
    const [[value, { doubled }], gradients] = valueAndGrad(loss, { hasAux: true })(params, tensor([3, 4]));
    expect([value, doubled, gradients.w, ...gradients.rest.values()].map(valuesOf)).toEqual([
      [21],
      [6, 8],
      [3, 4],
      [2],
      [0, 0, 0],
    ]);
  });

  test('treats the same tensor as a constant when it comes through a closure or stopGradient', () => {
    const x = tensor(3);
    expect(valuesOf(grad((y) => y.mul(x))(x))).toEqual([3]);
    expect(valuesOf(grad((y) => y.mul(y.stopGradient()))(x))).toEqual([3]);
  });

  test('nests with itself and with compile', () => {
    const cube = (x) => x.pow(3).sum();
    const x = tensor(2);
    const derivatives = [
      grad(grad(cube)),
      compile(grad(cube)),
      grad(compile(cube)),
      compile(grad(compile(grad(cube)))),
    ];
    expect(derivatives.map((derivative) => valuesOf(derivative(x))[0])).toEqual([12, 12, 12, 12]);
  });

  test('stays finite where naive formulas overflow', () => {
    const x = tensor([-200, 0, 200]);
    expect(valuesOf(grad((y) => y.sigmoid().sum())(x))).toEqual([0, 0.25, 0]);
    expect(valuesOf(grad((y) => y.softplus().sum())(x))).toEqual([0, 0.5, 1]);
    expect(valuesOf(grad((y) => y.prod())(tensor([2, 0, 3])))).toEqual([0, 6, 0]);
    expect(valuesOf(grad((y) => y.max())(tensor([4, 1, 4])))).toEqual([0.5, 0, 0.5]);
  });

  test('agrees with PyTorch at singular points', () => {
    expect(valuesOf(grad((x) => x.clamp(0, 1).sqrt().sum())(tensor([-1, 1])))).toEqual([0, 0.5]);
    expect(valuesOf(grad((x) => x.atan2(0))(tensor(0)))).toEqual([0]);
    expect(valuesOf(grad((x) => grad((y) => y.prod())(x).sum())(tensor([0, 2, 3])))).toEqual([5, 3, 2]);
  });

  test('names what is wrong with the function', () => {
    expect(() => grad((x) => x)(ones([2]))).toThrow(/one element, not shape \[2\]/);
    expect(() => grad((x) => x.sum())(int([1]))).toThrow(tl.DTypeError);
    expect(() => grad((x) => [x.sum(), 1])(ones([2]))).toThrow(/hasAux/);
  });

  test.each([
    ['assign', (v, x) => v.assign(x)],
    ['write', (v, x) => v.write(x.slice([1]))],
    ['write at a tensor', (v, x) => v.write(x.slice([1]), { start: int(1) })],
  ])('refuses a loss that depends on its argument through %s', (_, store) => {
    const v = variable(ones([2]));
    const through = (pass) => (x) => {
      store(v, pass(x.square()));
      v.write(tensor([1]));
      return v.mul(x).sum();
    };
    for (const run of [(fn) => fn, compile]) {
      expect(() => run(grad(through((x) => x)))(ones([2]))).toThrow(/no gradient flows through one/);
      expect(valuesOf(run(grad(through(tl.stopGradient)))(ones([2])))).toEqual([1, 1]);
    }
  });

  test('lets the function record in a variable what the loss does not depend on', () => {
    const seen = variable(tensor(0));
    const loss = (x) => {
      seen.assign(seen.add(x.sum()));
      return x.square().sum();
    };
    expect([grad(loss)(tensor([1, 2])), seen].map(valuesOf)).toEqual([[2, 4], [3]]);
  });

  test.each([
    ['pieces', (x) => tl.concat(x.chunk(3, 1).reverse(), 1)],
    [
      'pieces with gaps',
      (x) =>
        x
          .slice(0, [2])
          .mul(x.slice(2, [1, 3]))
          .mul(x.sum()),
    ],
    [
      'pieces that overlap',
      (x) =>
        x
          .slice([1])
          .mul(x.slice([1, null, -1]))
          .add(x.slice(null, [0, 0]).sum()),
    ],
    ['transposed factors', (x) => tl.stack([x, x.cos()]).matmul(tl.stack([x, x.sin()]).transpose())],
    ['views', (x) => x.transpose().reshape([2, 6]).flip(1).slice([1], [0, 5, 2]).tile([2, 1])],
    [
      'joins',
      (x) =>
        tl
          .concat([x, x.square()], 1)
          .pad([[1, -1]], 2)
          .triu(),
    ],
    ['a shared weight', (x) => tl.stack([x, x.sin()]).matmul(x.transpose())],
    ['gemm', (x) => tl.gemm(x, x, { transposeA: true, alpha: 0.5, beta: 2, c: x.slice(0) })],
    ['einsum', (x) => tl.einsum('ii,ij->j', x.slice(null, [1]), x)],
    ['indexing', (x) => x.take(int([2, -1, 0])).scatterAdd(int([[1, 9, 1, 0]]), x, 0, { outOfRange: 'ignore' })],
    ['order', (x) => x.sort(0).cumSum(1)],
    ['statistics', (x) => x.std(0).add(x.logSumExp()).add(x.softmax(0).max(0))],
    ['layerNorm', (x) => layerNorm(x, x.slice(0), x.slice(1))],
    ['attention', (x) => attention(x, x.cos(), x, { causal: true, softcap: 2, blockSize: 2 })],
  ])('matches finite differences, to second order, through %s', (_, fn) => {
    const [x, direction] = [1, 2].map((seed) => tl.randn([3, 4], { seed, dtype: 'float64' }));
    const loss = (y) => fn(y).sin().sum();
    const along = (f) => (y) => grad(f)(y).mul(direction).sum();
    for (const f of [loss, along(loss)]) {
      const [ahead, behind] = [1e-6, -1e-6].map((step) => valuesOf(f(x.add(direction.mul(step))))[0]);
      expect(valuesOf(along(f)(x))[0]).toBeCloseTo((ahead - behind) / 2e-6, 5);
    }
  });
});

describe('valueAndGradOf', () => {
  const named = (record) => new Map(Object.entries(record));

  test('gives gradients by name, with zeros for what is unused, eagerly and compiled', () => {
    const [w, unused] = [tensor([1, 2]), ones([1])].map(variable);
    const snapshot = w.contiguous();
    const both = (x) => valueAndGradOf(named({ w, unused, tied: w }), () => w.square().add(snapshot).mul(x).sum());
    for (const run of [both, compile(both)]) {
      const [loss, gradients] = run(tensor([3, 4]));
      expect([...gradients.keys()]).toEqual(['w', 'tied']);
      expect([loss, ...gradients.values()].map(valuesOf)).toEqual([[30], [6, 16], [6, 16]]);
    }
  });

  test('gives zeros to a variable that the loss uses, though it is flat in it', () => {
    const w = variable(tensor([1.2]));
    expect(valuesOf(valueAndGradOf(named({ w }), () => w.mul(2).round().sum())[1].get('w'))).toEqual([0]);
  });

  test('refuses a loss that uses none of the variables', () => {
    const w = variable(tensor([1, 2]));
    const early = w.square();
    for (const loss of [() => early.sum(), () => w.stopGradient().sum()]) {
      expect(() => valueAndGradOf(named({ w }), loss)).toThrow(tl.TraceError);
      expect(() => compile(() => valueAndGradOf(named({ w }), loss))()).toThrow(/uses no trainable parameter/);
    }
  });

  test('grad by variables counts their use through the argument and through a closure', () => {
    const [w, b] = [tensor([1, 2]), tensor(3)].map(variable);
    const byClosure = () => grad(() => w.square().sum().mul(b))(named({ w, b, tied: w }));
    const both = () => grad((given) => given.mul(10).add(w.square()).sum())(w);
    const apart = () => grad(([first, second]) => first.add(second.mul(2)).sum())([w, w]);
    for (const transform of [(fn) => fn, compile]) {
      expect([...transform(byClosure)().values()].map(valuesOf)).toEqual([[6, 12], [5], [6, 12]]);
      expect(valuesOf(transform(both)())).toEqual([12, 14]);
      expect(transform(apart)().map(valuesOf)).toEqual([
        [1, 1],
        [2, 2],
      ]);
    }
    expect(valuesOf(grad(grad(() => b.pow(3)))(b))).toEqual([expect.closeTo(18)]);
  });

  test('nests with itself, with grad, and around a compiled function', () => {
    const w = variable(tensor(2));
    const slope = (fn) => valueAndGradOf(named({ w }), fn)[1].get('w');
    const cube = compile(() => w.pow(3));
    expect(valuesOf(slope(() => slope(cube)))).toEqual([12]);
    expect(valuesOf(grad((x) => slope(() => cube().mul(x.square())))(tensor(3)))).toEqual([72]);
    expect(valuesOf(cube())).toEqual([8]);
  });

  test('names what is not a float variable', () => {
    const loss = () => tensor(1);
    expect(() => valueAndGradOf(named({ w: ones([1]) }), loss)).toThrow(/'w' must be a variable/);
    expect(() => valueAndGradOf(named({ ids: variable(int([1])) }), loss)).toThrow(/'ids' of int32/);
  });
});

describe('the cost of a backward pass', () => {
  const stepsOf = (loss, x) => Number(/(\d+) steps? on/.exec(compile(grad(loss)).explain(x))[1]);

  test('the pieces of a split are written side by side, with no zeros and no sums', () => {
    const loss = (x) => x.chunk(3, 1).reduce((total, piece) => total.add(piece.sin().sum()), tensor(0));
    expect(stepsOf(loss, ones([4, 6]))).toBe(3);
  });

  test('a piece that was cut into heads goes straight to its place', () => {
    const heads = (x) => x.chunk(2, 1).map((piece) => piece.reshape([4, 2, 3]).transpose(0, 1));
    const loss = (x) => {
      const [q, k] = heads(x);
      return q.matmul(k.transpose()).sum();
    };
    const x = tl.randn([4, 12], { seed: 1 });
    // The cotangent of the sum, and a product and a write for each piece.
    expect(stepsOf(loss, x)).toBe(5);
    expect(valuesOf(compile(grad(loss))(x))).toEqual(valuesOf(grad(loss)(x)));
  });

  test('the gradient of a transposed weight needs no copy to be dense', () => {
    const gradient = grad((w) => ones([2, 5, 3]).matmul(w.transpose()).sin().sum())(ones([4, 3]));
    const { bytes } = fresh.live();
    gradient.contiguous();
    expect(fresh.live().bytes).toBe(bytes);
  });
});

describe('ownership', () => {
  test('the tape holds what it needs when the function frees its temporaries', () => {
    const x = tensor([1, 2]);
    const gradient = grad((y) => {
      const squared = scope(() => y.mul(2).square());
      const loss = squared.mul(y).sum();
      squared.dispose();
      tensor([100, 100]);
      return loss;
    })(x);
    expect(valuesOf(gradient)).toEqual([12, 48]);
    expect(fresh.live()).toEqual({ tensors: 2, bytes: 16 });
  });

  test('the gradient uses the value that a variable had when it was read', () => {
    const v = scope(() => variable(tensor([3, 4])));
    const gradient = grad((x) => {
      const loss = x.mul(v).sum();
      v.write(tensor([0]));
      return loss;
    })(ones([2]));
    expect([gradient, v].map(valuesOf)).toEqual([
      [3, 4],
      [0, 4],
    ]);
  });

  test('gradients that are equal are still separate handles', () => {
    const [first, second] = grad(([a, b]) => a.add(b).sum())([ones([1]), ones([1])]);
    first.dispose();
    expect(valuesOf(second)).toEqual([1]);
  });

  test('the value is a fresh handle, even if the function closed over it', () => {
    const constant = tensor(4);
    valueAndGrad(() => constant)(ones([1]))[0].dispose();
    expect(valuesOf(constant)).toEqual([4]);
  });

  test('a throw releases the tape', () => {
    expect(() => scope(() => grad((x) => x.exp().square().reshape([7]))(ones([2])))).toThrow(tl.ShapeError);
    expect(fresh.live()).toEqual(NOTHING);
  });

  test('a compiled training step learns, and its memory stays flat', () => {
    const weight = scope(() => variable(tl.zeros([2, 1])));
    const step = compile((x, y) => {
      const [loss, gradient] = valueAndGrad((w) => x.matmul(w).sub(y).square().mean())(weight);
      weight.assign(weight.sub(gradient.mul(0.2)));
      return loss;
    });
    for (let seed = 0; seed < 100; seed++) {
      scope(() => {
        const x = tl.randn([16, 2], { seed });
        step(x, x.matmul(tensor([[2], [-3]])));
      });
      expect(fresh.live()).toEqual({ tensors: 1, bytes: 8 });
    }
    expect(valuesOf(weight)).toEqual([expect.closeTo(2, 4), expect.closeTo(-3, 4)]);
  });
});
