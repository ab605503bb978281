// Not a *.gpu.test.ts file: the browser brings its own adapter, whatever Node has.
import { expect, test } from 'vitest';
import { describeInChromium } from './pages.js';

describeInChromium('attention-page.js', (open) => {
  test.each([
    { shape: [128, 256], heads: 8, options: { causal: true } },
    { shape: [2, 37, 60], heads: 3, options: {} },
  ])('attention on $shape with $heads heads agrees with the CPU backend', async ({ shape, heads, options }) => {
    const { page, complaints } = await open({ before: countDispatches });
    const attend = (backend) => page.evaluate((args) => window.attend(...args), [backend, shape, heads, options]);
    const dispatches = () => page.evaluate(() => window.dispatches);

    const expected = await attend('cpu');
    const before = await dispatches();
    const actual = await attend('webgpu');

    expect(await dispatches()).toBeGreaterThan(before);
    expect(actual.shape).toEqual(shape);
    expect(expected.values.some((value) => Math.abs(value) > 0.1)).toBe(true);
    const differences = expected.values.map((value, i) => Math.abs(actual.values[i] - value));
    expect(differences.reduce((a, b) => Math.max(a, b))).toBeLessThan(1e-5);
    expect(complaints).toEqual([]);
  });
});

describeInChromium('webgpu-page.js', (open) => {
  test('a read needs no empty submits, as it does in Firefox', async () => {
    const { page } = await open();
    expect(await page.evaluate(() => window.countEmptySubmits())).toEqual({ whileReading: 0, whileIdle: 0 });
  });
});

/** Runs in the page. It counts on the browser's side of the API, to show that the work really goes there. */
function countDispatches() {
  const { dispatchWorkgroups } = GPUComputePassEncoder.prototype;
  window.dispatches = 0;
  GPUComputePassEncoder.prototype.dispatchWorkgroups = function (...grid) {
    window.dispatches++;
    return dispatchWorkgroups.apply(this, grid);
  };
}
