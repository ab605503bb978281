import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { renderChart } from './chart.js';
import { renderMarkdown } from './markdown.js';
import type { Report } from './report.js';
import { evaluateTargets } from './targets.js';

export function saveReport(report: Report, folder: string): void {
  const json = JSON.stringify({ ...report, targets: evaluateTargets(report) }, null, 2);
  writeFileSync(join(folder, 'bench.json'), `${json}\n`);
  writeFileSync(join(folder, 'bench.md'), renderMarkdown(report));
  writeFileSync(join(folder, 'bench.svg'), renderChart(report));
}
