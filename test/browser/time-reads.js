// Prints how long a small read takes in Firefox and in Chromium. After `npm run build`: node test/browser/time-reads.js
import { cachedDriverEnvironment } from '../../scripts/adapter.js';
import { fetchRuntime } from '../../scripts/runtimes.js';
import { bundle } from './bundle.js';
import { findChromium, launchChromium } from './chromium.js';
import { openInFirefox } from './firefox.js';

const READS = 200;

async function inFirefox() {
  const page = await openInFirefox(await fetchRuntime('firefox'), 'webgpu-page.js', await cachedDriverEnvironment());
  return page.call('timeReads', READS).finally(page.close);
}

async function inChromium() {
  const [script] = (await bundle('webgpu-page.js')).outputFiles;
  const browser = await launchChromium(findChromium());
  try {
    const page = await browser.newPage();
    // Playwright answers these itself. WebGPU needs a page of localhost.
    await page.route('**/', (route) =>
      route.fulfill({ contentType: 'text/html', body: '<link rel="icon" href="data:,">' }),
    );
    await page.route('**/page.js', (route) => route.fulfill({ contentType: 'text/javascript', body: script.text }));
    await page.goto('http://localhost/');
    return await page.evaluate(async (count) => (await import('/page.js')).timeReads(count), READS);
  } finally {
    await browser.close();
  }
}

for (const [browser, measure] of Object.entries({ Firefox: inFirefox, Chromium: inChromium })) {
  const { adapter, times } = await measure();
  times.sort((a, b) => a - b);
  const [best, median, slow] = [0, 0.5, 0.9].map((share) => times[Math.floor(share * READS)].toFixed(1));
  console.log(`${browser} on ${adapter}: best ${best} ms, median ${median} ms, 90th percentile ${slow} ms`);
}
