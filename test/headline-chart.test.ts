import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { CHART_PATH, drawChart } from '../scripts/headline-chart.js';

test("the README's chart has the figures of docs/performance.md", () => {
  expect(readFileSync(CHART_PATH, 'utf8'), 'Run node scripts/headline-chart.js').toBe(drawChart());
});
