import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { CHART_PATH, drawChart } from '../scripts/headline-chart.js';

test("the README's chart has the figures of docs/performance.md", () => {
  expect(readFileSync(CHART_PATH, 'utf8'), 'Run node scripts/headline-chart.js').toBe(drawChart());
});

test('every whole model that has a yardstick is drawn to scale, a loss too', () => {
  const table = [
    '| Work, tokens/s | Tensorloom | llama.cpp | PyTorch CUDA | Ratio |',
    '| --- | --- | --- | --- | --- |',
    '| Slow model, decoding | 600 | 1,200 |  | 0.50× |',
    '| Lone model, sampling | 500 |  |  |  |',
  ];
  const page = readFileSync(new URL('../docs/performance.md', import.meta.url), 'utf8');
  const svg = drawChart([...table, '', page].join('\n'));
  const [ours, theirs] = [...svg.matchAll(/width="(\d+)" height="13"/g)].map(([, width]) => Number(width));
  expect(ours / theirs).toBe(0.5);
  expect(svg).toContain('Slow model');
  expect(svg).not.toContain('Lone model');
});
