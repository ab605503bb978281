// Enters outcomes in the report as they arrive, and tells the user of each.
import type { ContenderLabel } from './contenders/index.js';
import { ALL_CEILINGS, type AnyCeilingName } from './report/ceilings.js';
import { problemOf } from './report/markdown.js';
import { judge, type Report, type Row } from './report/report.js';
import { describeCell, formatFigure } from './report/wording.js';
import type { Outcome, RowResult } from './worker/protocol.js';

/** Progress goes to stderr, which leaves stdout to the report. */
export const say = (words: string) => console.error(`${(performance.now() / 1000).toFixed(1).padStart(6)} s  ${words}`);

export function recordCeiling(ceilings: Report['ceilings'], name: AnyCeilingName, outcome: Outcome<number>): void {
  ceilings[name] = outcome;
  const { title, unit } = ALL_CEILINGS[name];
  say(`${title}: ${outcome.status === 'done' ? `${formatFigure(outcome.result)} ${unit}` : outcome.status}`);
}

export function recordCell(
  report: Report,
  row: Row,
  { id, title, role }: ContenderLabel,
  outcome: Outcome<RowResult>,
  expected: readonly number[][],
): void {
  const { workload } = row;
  const cell = outcome.status === 'done' ? judge(workload, outcome.result, expected, role === 'ours') : outcome;
  row.cells[id] = cell;
  const words = problemOf(cell) ?? `${describeCell(report, row, cell)} (${workload.metric.unit})`;
  say(`${title}, ${workload.name}: ${words}`);
}
