import { expect, test } from 'vitest';
import { describeInChromium } from './pages.js';

const ISOLATED = { 'cross-origin-opener-policy': 'same-origin', 'cross-origin-embedder-policy': 'require-corp' };

describeInChromium('wasm-page.js', (open) => {
  test.for([
    { where: 'an isolated page', headers: ISOLATED, adapter: 'Wasm SIMD on 2 threads', seed: 3 },
    { where: 'a plain page', headers: {}, adapter: 'Wasm SIMD on one thread', seed: 4 },
  ])('the Wasm backend conforms on $where', { timeout: 600_000 }, async ({ headers, adapter, seed }) => {
    const { page, complaints } = await open({ headers });
    const report = await page.evaluate((seed) => window.conform({ threads: 2 }, seed), seed);
    expect(report).toMatchObject({ adapter, failures: [] });
    expect(report.passed).toBeGreaterThan(1800);
    expect(complaints).toEqual([]);
  });

  async function start(headers, options) {
    const { page } = await open({ headers });
    const started = await page.evaluate((options) => window.start(options), options);
    await page.close();
    return started;
  }

  test('it uses relaxed SIMD unless told not to', async () => {
    expect(await start({}, {})).toMatchObject({ features: ['simd', 'relaxed-simd'], answer: 1024 });
    expect(await start({}, { relaxedSimd: false })).toMatchObject({ features: ['simd'], answer: 1024 });
  });

  test('a policy that forbids its workers leaves it one thread', async () => {
    const headers = { ...ISOLATED, 'content-security-policy': "script-src 'self' 'wasm-unsafe-eval'" };
    expect(await start(headers, { threads: 3 })).toMatchObject({ limits: { threads: 1 }, answer: 1024 });
  });

  test('a policy that forbids Wasm is named as the reason', async () => {
    const { reason } = await start({ 'content-security-policy': "script-src 'self'" }, {});
    expect(reason).toContain("'wasm-unsafe-eval'");
  });
});
