// Not a *.gpu.test.ts file: the browser brings its own adapter, whatever Node has.
import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import type { Browser, Page } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { findChromium, launchChromium } from './chromium.js';

const NO_BROWSER = 'No Chromium found. Install it (on Debian: apt-get install chromium), or set CHROME_PATH.';

const executable = findChromium();
const skip = !executable && process.env.CI !== 'true';
// Not console.warn: vitest holds that back for a file in which nothing runs.
if (skip) process.stderr.write(`${'!'.repeat(80)}\nSKIPPED the browser tests. ${NO_BROWSER}\n${'!'.repeat(80)}\n`);

// As a user's bundler would be set up: for the browser, and with nothing marked external.
function bundlePage() {
  const entryPoints = [fileURLToPath(new URL('page.js', import.meta.url))];
  return build({
    entryPoints,
    bundle: true,
    minify: true,
    format: 'esm',
    platform: 'browser',
    write: false,
    metafile: true,
  });
}

test('the browser bundle imports nothing, and holds no part of Node or Dawn', async () => {
  const { metafile, outputFiles, warnings } = await bundlePage();
  expect(warnings).toEqual([]);
  expect(Object.values(metafile.outputs).flatMap(({ imports }) => imports)).toEqual([]);
  expect(Object.keys(metafile.inputs).filter((path) => path.includes('node_modules/'))).toEqual([]);
  expect(outputFiles[0].text).not.toMatch(/["'`]node:|\bimport\(|\brequire\(/);
});

describe.skipIf(skip)('in Chromium', () => {
  const complaints = [];
  let server: Server;
  let browser: Browser;
  let page: Page;

  beforeAll(async () => {
    if (!executable) throw new Error(`${NO_BROWSER} With CI=true that is a failure.`);
    const [script] = (await bundlePage()).outputFiles;
    const html = `<!doctype html><link rel="icon" href="data:,">
      <script type="module">import { attend } from '/page.js'; window.attend = attend;</script>`;
    server = createServer((request, response) => {
      const [type, body] = request.url === '/page.js' ? ['text/javascript', script.text] : ['text/html', html];
      response.writeHead(200, { 'content-type': `${type}; charset=utf-8` }).end(body);
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');

    browser = await launchChromium(executable);
    page = await browser.newPage();
    page.on('pageerror', (error) => complaints.push(error.message));
    // Chromium reports WebGPU's validation errors as warnings.
    page.on('console', (message) => ['warning', 'error'].includes(message.type()) && complaints.push(message.text()));
    await page.addInitScript(countDispatches);
    await page.goto(`http://127.0.0.1:${server.address().port}/`);
  });

  afterAll(async () => {
    await browser?.close();
    server?.close();
  });

  test.each([
    { shape: [128, 256], heads: 8, options: { causal: true } },
    { shape: [2, 37, 60], heads: 3, options: {} },
  ])('attention on $shape with $heads heads agrees with the CPU backend', async ({ shape, heads, options }) => {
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

/** Runs in the page. It counts on the browser's side of the API, to show that the work really goes there. */
function countDispatches() {
  const { dispatchWorkgroups } = GPUComputePassEncoder.prototype;
  window.dispatches = 0;
  GPUComputePassEncoder.prototype.dispatchWorkgroups = function (...grid) {
    window.dispatches++;
    return dispatchWorkgroups.apply(this, grid);
  };
}
