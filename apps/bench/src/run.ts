// Runs the ceilings and then each contender, one process after the other.
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Contender } from './contenders/index.js';
import type { Options } from './options.js';
import { problemOf } from './report/markdown.js';
import { judge, type Report, type Row } from './report/report.js';
import { saveReport } from './report/save.js';
import { describeCell, formatFigure, SOFTWARE_WARNING } from './report/wording.js';
import { expectedSample, sampleOf } from './rows/check.js';
import { selectWorkloads } from './rows/workloads.js';
import { supervise } from './supervise.js';
import { CEILINGS, type CeilingName } from './worker/ceilings.js';
import { CEILINGS_WORKER, WORKER_FLAG } from './worker/main.js';
import type { Identity, Outcome, RowResult, RowTask } from './worker/protocol.js';

/** Progress goes to stderr, which leaves stdout to the report. */
const say = (words: string) => console.error(`${(performance.now() / 1000).toFixed(1).padStart(6)} s  ${words}`);

function commandOf(contender: Contender, entry: string): string[] {
  if ('load' in contender) return [process.execPath, ...(contender.nodeFlags ?? []), entry, WORKER_FLAG, contender.id];
  // A script lies beside a bundle, or in the package's folder.
  const beside = join(dirname(entry), contender.script);
  return [process.env.PYTHON ?? 'python3', existsSync(beside) ? beside : join(dirname(entry), '..', contender.script)];
}

/** The tasks of each process. Buffers are counted in a new one, whose pools hold nothing from other rows. */
function shiftsOf(contender: Contender, rows: readonly Row[]): RowTask[][] {
  const tasks = rows
    .filter(({ workload }) => workload.onlyFor?.includes(contender.role) ?? true)
    .map(({ workload }) => ({ workload, sample: sampleOf(workload) }));
  const apart = tasks.filter(({ workload }) => workload.memory && 'load' in contender);
  const together = tasks.filter((task) => !apart.includes(task));
  return [together, ...apart.map((task) => [task])].filter((shift) => shift.length > 0);
}

/** The ceilings come first, because their adapter decides the sizes. */
async function startReport({ settings, limits, filters }: Options, entry: string): Promise<Report> {
  const ceilings: Report['ceilings'] = {};
  const command = [process.execPath, entry, WORKER_FLAG, CEILINGS_WORKER];
  const tasks = Object.keys(CEILINGS) as CeilingName[];
  const identity = await supervise<CeilingName, number>(command, { settings, tasks }, limits, (name, outcome) => {
    ceilings[name] = outcome;
    const { title, unit } = CEILINGS[name];
    say(`${title}: ${outcome.status === 'done' ? `${formatFigure(outcome.result)} ${unit}` : outcome.status}`);
  });
  if (!identity) {
    const reasons = Object.values(ceilings).flatMap((outcome) => ('reason' in outcome ? [outcome.reason] : []));
    throw new Error(`WebGPU did not start: ${reasons[0]}`);
  }
  const { adapter = 'unnamed adapter', isSoftware = false, version } = identity;
  say(isSoftware ? SOFTWARE_WARNING : adapter);
  return {
    date: new Date().toISOString(),
    adapter,
    isSoftware,
    runtime: `Node ${process.versions.node}, ${version}`,
    settings,
    ceilings,
    contenders: [],
    rows: selectWorkloads(filters, isSoftware).map((workload) => ({ workload, cells: {} })),
  };
}

/** `entry` is the path of the program, which is also its own worker. */
export async function runBenchmark(options: Options, entry: string): Promise<Report> {
  const { settings, limits, contenders, out } = options;
  const report = await startReport(options, entry);
  // Worked out beforehand, so as not to compete with a contender for the processor.
  const answers = new Map(report.rows.map((row) => [row.workload, { row, expected: expectedSample(row.workload) }]));

  for (const contender of contenders) {
    const { id, title, role } = contender;
    const started = performance.now();
    const shifts = shiftsOf(contender, report.rows);
    if (shifts.length === 0) continue;
    const record = ({ workload }: RowTask, outcome: Outcome<RowResult>) => {
      const { row, expected } = answers.get(workload) as { row: Row; expected: number[][] };
      const cell = outcome.status === 'done' ? judge(workload, outcome.result, expected, role === 'ours') : outcome;
      row.cells[id] = cell;
      say(
        `${title}, ${workload.name}: ${problemOf(cell) ?? `${describeCell(report, row, cell)} (${workload.metric.unit})`}`,
      );
    };
    let identity: Identity | undefined;
    for (const tasks of shifts)
      identity = (await supervise(commandOf(contender, entry), { settings, tasks }, limits, record)) ?? identity;
    report.contenders.push({ id, title, role, identity, seconds: (performance.now() - started) / 1000 });
    // After each contender, so that a run that is cut short leaves what it has.
    saveReport(report, out);
  }
  return report;
}
