// What the table and the chart both say.
import { type Cell, isAboveCeiling, type Measured, mebibytesOf, type Report, type Row } from './report.js';

export const SOFTWARE_WARNING = 'SOFTWARE ADAPTER: the sizes are reduced, and the times say nothing about speed.';
const REDUCED_WARNING = 'REDUCED SIZES: the times say nothing about speed.';
export const ABOVE_CEILING = '† Above the measured copy bandwidth by more than noise, so treat it with doubt.';

const THREE_DIGITS = new Intl.NumberFormat('en-US', { minimumSignificantDigits: 3, maximumSignificantDigits: 3 });

export const formatFigure = (value: number) => THREE_DIGITS.format(value);

export const onOrOff = (isOn: boolean) => (isOn ? 'on' : 'off');

export const countThreads = (threads: number) => `${threads} thread${threads === 1 ? '' : 's'}`;

export function warningOf({ isSoftware, isReduced }: Report): string | undefined {
  if (isSoftware) return SOFTWARE_WARNING;
  return isReduced ? REDUCED_WARNING : undefined;
}

function describeMemory(row: Row, cell: Measured): string {
  const mebibytes = mebibytesOf(row, cell);
  if (mebibytes === undefined) return '';
  if (row.workload.memory?.beyond === 0) return `, peak ${formatFigure(mebibytes)} MiB`;
  return `, ${mebibytes < 0 ? '' : '+'}${formatFigure(mebibytes)} MiB`;
}

/** A wrong output's speed means nothing, so it is not shown. */
export function describeCell(report: Report, row: Row, cell: Cell): string {
  if (cell.status === 'wrong') return 'WRONG';
  if (cell.status !== 'right') return cell.status;
  const memory = describeMemory(row, cell);
  const tokens = cell.stoppedAfter === undefined ? '' : `, over ${cell.stoppedAfter}`;
  const caveat = cell.caveat ? `, ${cell.caveat}` : '';
  return `${formatFigure(cell.figure)}${isAboveCeiling(report, row, cell) ? ' †' : ''}${memory}${tokens}${caveat}`;
}

export function hasDoubtfulFigure(report: Report): boolean {
  return report.rows.some((row) =>
    Object.values(row.cells).some((cell) => cell?.status === 'right' && isAboveCeiling(report, row, cell)),
  );
}

export function describeRun({ suite, adapter, settings, runtime, date }: Report): string {
  const checks = suite === 'WebGPU' ? [`Tensorloom's bounds checks ${onOrOff(settings.boundsChecks)}`] : [];
  return [adapter, ...checks, runtime, date.slice(0, 10)].join(' · ');
}
