import { listVariants, tune, webgpu } from '@tensorloom/backend-webgpu';
import { ArgumentError, compile, ones, scope } from '@tensorloom/core';
import { afterEach, describe, expect, it } from 'vitest';
import { start, stopAll, valuesOf } from './devices.js';

afterEach(stopAll);

const product = compile((a, b) => a.matmul(b));

/** The variant that a product of two squares gets, as the first line of its source says. */
function variantFor(side) {
  const x = ones([side, side]);
  return /\((.*)\)/.exec(
    product
      .source(x, x)
      .split('\n')
      .find((line) => line.startsWith('// matmul (')),
  )[1];
}

function tableOf(...winners) {
  const entries = winners.map(([side, variant]) => ({
    family: 'gemm',
    sizes: [side, side, side * side, side, 1],
    variant,
    groups: 128,
  }));
  return { version: 1, adapter: 'any', entries };
}

describe('a tuning table', () => {
  const [small, large] = ['tile 32x32x16 by 4x4', 'tile 128x128x8 by 8x8'];

  it('gives each product the winner of the nearest problem', async () => {
    await start(webgpu({ tuning: tableOf([32, large], [256, small]) }));
    expect([40, 200].map(variantFor)).toEqual([large, small]);
  });

  it('is passed over where it names a variant that does not exist or does not fit', async () => {
    const tuning = tableOf([64, 'tile of another release'], [64, 'tile 128x128x16 by 8x8'], [256, small]);
    await start(webgpu({ tuning, limits: 'default' }));
    expect(variantFor(64)).toBe(small);
  });

  it('is understood where it has the name that format version 1 gave a variant', async () => {
    await start(webgpu({ tuning: tableOf([64, 'tile 64x64x16 by 8x4 paged']) }));
    expect(variantFor(64)).toBe('tile 64x64x16 by 8x4 double-buffered');
  });

  it('yields to a forced variant', async () => {
    await start(webgpu({ tuning: tableOf([64, small]), variants: [large] }));
    expect(variantFor(64)).toBe(large);
  });
});

it.each([
  [{ tuning: '{}' }, /tuning must be a table that tune\(\) made/],
  [{ tuning: null }, /tuning must be a table/],
  [{ tuning: { ...tableOf(), version: 2 } }, /version 1, not 2/],
  [{ tuning: tableOf([64, 'tile'], [-1, 'tile']) }, /entry 1 of the tuning table is damaged/],
  [{ tuning: { ...tableOf(), entries: [null] } }, /entry 0/],
  [{ variants: ['tile'] }, /a name from listVariants\(\), not .tile./],
  [{ variants: 'map flat' }, /a list of names/],
  [{ boundsChecks: 'no' }, /true or false/],
])('webgpu(%j) is refused', (options, message) => {
  expect(() => webgpu(options)).toThrow(ArgumentError);
  expect(() => webgpu(options)).toThrow(message);
});

describe('tune', () => {
  // Only the first problem of each series is then measured.
  const quick = { longestRun: 1e-9, features: [], limits: 'default' };

  it('returns the measured winners, as a table that survives JSON', async () => {
    const progress = [];
    const table = await tune({ ...quick, onProgress: (each) => progress.push(each) });
    expect(progress.map(({ done }) => done)).toEqual(Array.from({ length: progress[0].total }, (_, i) => i + 1));
    const families = ['gemm', 'gemv across', 'projection', 'reduce along', 'reduce across'];
    expect(table.entries.map(({ family }) => family)).toEqual(families);
    for (const [index, { timings }] of progress.filter(({ timings }) => timings.length > 0).entries()) {
      const { variant, groups } = table.entries[index];
      const winner = timings.find((timing) => timing.variant === variant && timing.groups === groups);
      expect(listVariants()).toContain(variant);
      expect(winner.milliseconds).toBeLessThanOrEqual(timings[0].milliseconds * 1.02);
    }

    await start(webgpu({ tuning: JSON.parse(JSON.stringify(table)) }));
    expect(variantFor(128)).toBe(table.entries[0].variant);
  });

  it('stops when it is aborted, and refuses bad options', async () => {
    await expect(tune({ ...quick, signal: AbortSignal.abort(new Error('enough')) })).rejects.toThrow('enough');
    await expect(tune({ longestRun: 0 })).rejects.toThrow(/longestRun must be a number above 0/);
    await expect(tune({ signal: new AbortController() })).rejects.toThrow(/signal must be an AbortSignal/);
    await expect(tune({ longest: 1 })).rejects.toThrow(ArgumentError);
  });
});

it.each([
  ['add', (n) => ones([n]).add(ones([n]))],
  ['sum', (n) => ones([3, n]).sum(1)],
  ['softmax', (n) => ones([3, n]).softmax()],
  ['matmul', (n) => ones([n, 32]).matmul(ones([32, 64]))],
])('%s at 200 lengths compiles only a handful of shaders', async (_, run) => {
  const device = await start();
  for (const n of [4, 5]) ones([n]).dispose();
  const before = device.stats().kernelsCompiled;
  for (let n = 5; n < 205; n++) scope(() => void run(n * 7));
  await device.synchronize();
  expect(device.stats().kernelsCompiled - before).toBeLessThanOrEqual(6);
});

it('has bounds checks unless told otherwise, and says which', async () => {
  expect((await start()).info.features).not.toContain('no-bounds-checks');
  const unchecked = await start(webgpu({ name: 'unchecked', boundsChecks: false }));
  expect(unchecked.info.features).toContain('no-bounds-checks');
  expect(await valuesOf(ones([2, 3]).matmul(ones([3, 1])))).toEqual([3, 3]);
});
