import { expect, test } from 'vitest';
import { renderChart } from '../src/report/chart.js';
import { renderMarkdown } from '../src/report/markdown.js';
import { measured, reportOf } from './reports.js';

const report = reportOf('softmax', {
  ours: measured(2, { figure: 750 }),
  a: measured(1, { status: 'wrong', figure: 987, error: 0.5 }),
  b: { status: 'crashed', reason: 'SIGSEGV\nin | driver' },
  stick: measured(1, { figure: 1500 }),
});

test('the table tells figures, faults, doubts and targets', () => {
  const markdown = renderMarkdown(report);
  expect(markdown).toContain("Card <A&B> · Tensorloom's bounds checks on");
  expect(markdown).toContain('| softmax [8192, 4096] | GB/s | 750 | WRONG | crashed | 1,500 † | 2.00 |  |');
  expect(markdown).toContain('crashed: SIGSEGV in \\| driver');
  expect(markdown).toContain('| 60% of copy bandwidth | 75.0% | holds |');
});

test('the chart draws right answers only, to scale, and escapes its text', () => {
  const svg = renderChart(report);
  const widthOf = (role: string) => Number(svg.match(new RegExp(`width="(\\d+)"[^>]*class="${role}"`))?.[1]);
  expect(widthOf('ours') / widthOf('yardstick')).toBe(0.5);
  expect(svg).not.toContain('class="peer"');
  expect(svg).toContain('>WRONG<');
  expect(svg).toContain('Card &lt;A&amp;B&gt;');
});

test.each([renderMarkdown, renderChart])('%o warns of a software adapter', (render) => {
  expect(render(report)).not.toContain('SOFTWARE');
  expect(render({ ...report, isSoftware: true })).toContain('the times say nothing about speed');
});
