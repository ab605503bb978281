// A *.gpu.test.ts file, since Firefox brings no adapter of its own. It runs on the one that Node has.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { SAMPLE } from '../../apps/examples/playground/page/views/conformance-sample.js';
import { runtimeToTest } from '../../scripts/runtimes.js';
import { THOROUGH } from '../thorough.js';
import { openInFirefox } from './firefox.js';

const executable = await runtimeToTest('firefox');

describe.skipIf(!executable)('in Firefox', { timeout: 600_000 }, () => {
  let page: Awaited<ReturnType<typeof openInFirefox>>;
  beforeAll(async () => {
    page = await openInFirefox(executable, 'webgpu-page.js');
  });
  afterAll(() => page?.close());

  test("WebGPU passes the playground's sample of the conformance suite", async () => {
    expect(await page.call('conform', SAMPLE)).toEqual({ passed: SAMPLE.length, others: [] });
  });

  // `node test/browser/time-reads.js` measures what they are for.
  test('empty submits make it look for finished work during a read, and stop afterwards', async () => {
    const { whileReading, whileIdle } = await page.call('countEmptySubmits');
    expect(whileReading).toBeGreaterThan(0);
    expect(whileIdle).toBe(0);
  });

  test('tune reads its timestamps', THOROUGH, async () => {
    const { timings, resolved } = await page.call('tuneOneProblem');
    expect(resolved).toBeGreaterThan(timings.length);
    for (const { milliseconds } of timings) expect(milliseconds).toBeGreaterThan(0);
  });
});
