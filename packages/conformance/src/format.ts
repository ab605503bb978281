import { ArgumentError, DTYPES } from '@tensorloom/core';
import type { CaseResult, ConformanceReport, Failure } from './report.js';

/** The options of `formatReports`. */
export interface FormatOptions {
  /** Adds the table of op × dtype × backend. */
  readonly table?: boolean;
  /** The command that runs the suite on a report's backend. Each failure then shows how to repeat it. */
  readonly command?: (report: ConformanceReport) => string;
}

/** Reports as text for people: the table if it is wanted, every failure, and a line for each backend. */
export function formatReports(reports: readonly ConformanceReport[], options: FormatOptions = {}): string {
  if (!Array.isArray(reports as unknown)) throw new ArgumentError('formatReports takes a list of reports');
  const { table, command } = options;
  const failures = reports.flatMap((report) =>
    report.results.flatMap(({ name, op, failure }) => {
      if (!failure) return [];
      const repeat = command && `${command(report)} --seed=${report.seed} --filter ${name}`;
      return [`FAIL ${report.backend}: ${name}\n${formatFailure(op, failure, repeat)}`];
    }),
  );
  const started = reports.filter(({ results }) => results.length > 0);
  const tables = table && started.length > 0 ? [formatTable(started)] : [];
  return [...tables, ...failures, reports.map(formatSummary).join('\n')].join('\n\n');
}

export function formatFailure(op: string, { message, inputs, worst }: Failure, repeat?: string): string {
  const rows = [
    ['op', op],
    ['problem', message],
  ];
  if (inputs.length > 0) rows.push(['inputs', inputs.join('; ')]);
  if (worst) {
    const { index, expected, actual, allowed, operands } = worst;
    const slack = allowed > 0 ? ` ± ${allowed.toPrecision(2)}` : '';
    const where = operands ? `, where the inputs hold ${operands.join(' and ')}` : '';
    rows.push(['worst', `[${index.join(', ')}] is ${actual}, but should be ${expected}${slack}${where}`]);
  }
  if (repeat) rows.push(['repeat', repeat]);
  return rows.map(([label, text]) => `  ${label.padEnd(9)}${text}`).join('\n');
}

function formatSummary({ backend, adapter, error, passed, failed, skipped, milliseconds }: ConformanceReport): string {
  const counts = `${passed} passed, ${failed} failed, ${skipped} skipped in ${(milliseconds / 1000).toFixed(1)} s`;
  if (adapter === undefined) return `FAIL ${backend}: ${error}`;
  return `${failed > 0 ? 'FAIL' : 'ok  '} ${backend} (${adapter}): ${counts}${error ? `; ${error}` : ''}`;
}

const LEGEND = '✓ passed   ✗ failed   - skipped   · no case';

/** A row for each op and a column for each dtype. A cell has one mark for each backend. */
function formatTable(reports: readonly ConformanceReport[]): string {
  const ops = [...new Set(reports.flatMap(({ results }) => results.map(({ op }) => op)))];
  const rows = ops.sort().map((op) => {
    const ofOp = reports.map(({ results }) => results.filter((result) => result.op === op));
    const cells = DTYPES.map((dtype) => ofOp.map((results) => markOf(results.filter((each) => each.dtype === dtype))));
    return [op, ...cells.map((marks) => marks.join(' '))];
  });
  rows.unshift(['op', ...DTYPES]);
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  const lines = rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column]))
      .join('   ')
      .trimEnd(),
  );
  return [...lines, '', `In each cell: ${reports.map(({ backend }) => backend).join(', ')}.   ${LEGEND}`].join('\n');
}

function markOf(results: readonly CaseResult[]): string {
  const has = (status: CaseResult['status']) => results.some((result) => result.status === status);
  if (has('failed')) return '✗';
  if (has('passed')) return '✓';
  return has('skipped') ? '-' : '·';
}
