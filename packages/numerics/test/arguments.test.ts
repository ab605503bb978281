import { cpu } from '@tensorloom/backend-cpu';
import {
  ArgumentError,
  checkpoint,
  eye,
  grad,
  init,
  ones,
  randn,
  registerBackend,
  ShapeError,
  type Tensor,
  tensor,
  zeros,
} from '@tensorloom/core';
import * as numerics from '@tensorloom/numerics';
import { expect, test } from 'vitest';
import { assertClose } from './cases.js';
import { withSpectrum } from './host.js';
import { CALLS } from './pytorch.cases.js';

registerBackend(cpu());
const device = await init();
const { cholesky, det, eigh, fft, inv, irfft, lstsq, norm, qr, rfft, solve, solveTriangular, stft, svd } = numerics;
const wrong = <Type>(value: unknown) => value as Type;

test("every function has PyTorch's values, and two orders of its gradients", () => {
  const covered = CALLS.filter(({ answers }) => answers.length === 3).map(({ op }) => op);
  expect(new Set(covered)).toEqual(new Set(Object.keys(numerics)));
});

test.each<[() => unknown, unknown, string]>([
  [() => inv(wrong([[1]])), ArgumentError, 'inv: expected a tensor'],
  [() => det(ones([2, 3])), ShapeError, 'det: expected a square matrix, not shape [2, 3]'],
  [() => qr(ones([3])), ShapeError, 'qr: expected a matrix'],
  [() => solve(eye(2), ones([3])), ShapeError, 'solve: a right side [3] does not fit a matrix [2, 2]'],
  [() => solve(eye(2), ones([])), ShapeError, 'does not fit'],
  [() => solve(ones([2, 2, 2]), ones([3, 2, 1])), ShapeError, 'does not fit'],
  [() => solveTriangular(eye(2), ones([2]), wrong({ lower: true })), ArgumentError, "unknown option 'lower'"],
  [() => wrong<typeof solve>(cholesky)(eye(2), wrong({ upper: true })), ArgumentError, 'would be ignored'],
  [() => lstsq(eye(2), ones([2]), { rcond: -1 }), ArgumentError, 'rcond must be a number from 0 to 1'],
  [() => norm(ones([2, 2, 2]), { ord: 1 }), ShapeError, 'expected one axis or two'],
  [() => norm(eye(2), { axis: [0, -2] }), ShapeError, 'expected one axis or two'],
  [() => norm(eye(2), { ord: 3 }), ArgumentError, 'the ord of a matrix'],
  [() => norm(ones([2]), { ord: 'nuc' }), ArgumentError, 'needs two axes'],
  [() => norm(ones([0]), { ord: -Infinity }), ShapeError, 'no element'],
  [() => fft(wrong({ real: ones([2]), imag: ones([2]) })), ArgumentError, '{ re, im }'],
  [() => fft({ re: ones([2]), im: ones([3]) }), ShapeError, 're has shape [2], but im has [3]'],
  [() => rfft(ones([4]), { axis: 1 }), ShapeError, 'has no axis 1'],
  [() => rfft(ones([4]), { n: 0 }), ArgumentError, 'n must be a whole number above 0'],
  [() => rfft(ones([0])), ShapeError, 'too short'],
  [() => irfft(ones([1])), ShapeError, 'too short'],
  [() => stft(ones([9]), wrong({})), ArgumentError, 'nFft must be'],
  [() => stft(ones([4]), { nFft: 8 }), ShapeError, 'at least 5 samples, not 4'],
  [() => stft(ones([7]), { nFft: 8, center: false }), ShapeError, 'at least 8 samples'],
  [() => stft(ones([9]), { nFft: 4, window: ones([5]) }), ShapeError, 'the window must hold 1 to 4 weights'],
])('bad input %# is a typed error', (call, Kind, message) => {
  expect(call).toThrow(Kind as typeof Error);
  expect(call).toThrow(message);
});

test('integers give float32, and a narrow float keeps its dtype', async () => {
  const half = inv(tensor([[2]], { dtype: 'float16' }));
  const whole = solve(tensor([[2]], { dtype: 'int32' }), tensor([1], { dtype: 'int32' }));
  expect([half.dtype, whole.dtype, await half.item(), await whole.item()]).toEqual(['float16', 'float32', 0.5, 0.5]);
});

test('float64 keeps its digits', async () => {
  const value = (k: number) => 1 + 10 ** -k;
  const a = tensor(withSpectrum(16, value, true).values as Float64Array, { shape: [16, 16] });
  const falling = Array.from({ length: 16 }, (_, k) => value(k));
  assertClose(await eigh(a).values.flip(0).data(), falling, 1e-14);
  assertClose(await svd(a).s.data(), falling, 1e-14);
  assertClose(await a.matmul(lstsq(a, a)).data(), Array.from(await a.data()), 1e-14);
  assertClose(
    await irfft(rfft(a, { n: 131 }), { n: 131 })
      .slice(null, [0, 16])
      .data(),
    Array.from(await a.data()),
    1e-14,
  );
});

test('an empty batch of signals has an empty spectrum', () => {
  expect([400, 131].map((n) => rfft(zeros([0, n])).re.shape)).toEqual([
    [0, 201],
    [0, 66],
  ]);
});

test('mixed precision and checkpoint leave a gradient as it is', async () => {
  const loss = (a: Tensor) => rfft(qr(a).q).re.square().sum().add(solve(a, a.square()).sum());
  const a = randn([6, 6], { seed: 1 }).add(eye(6).mul(4));
  const expected = Array.from(await grad(loss)(a).data());
  assertClose(await grad(loss, { precision: 'mixed' })(a).data(), expected, 1e-6);
  assertClose(await grad(checkpoint(loss))(a).data(), expected, 1e-6);
});

test('a call keeps no memory, and its dispatches do not grow with the batch', () => {
  const costs = [2, 50].map((batch) => {
    const a = randn([batch, 4, 4], { seed: 1 });
    const before = device.stats();
    for (const part of [inv(a), ...Object.values(svd(a)), ...Object.values(rfft(a, { n: 131 }))]) part.dispose();
    const after = device.stats();
    expect(after.liveBytes).toBe(before.liveBytes);
    return after.dispatches - before.dispatches;
  });
  expect(costs[1]).toBe(costs[0]);
});
