// Runs the ceilings and then each contender, one process after the other.
import { commandOf, workerCommand } from './commands.js';
import type { Contender } from './contenders/index.js';
import type { Options } from './options.js';
import { recordCeiling, recordCell, say } from './record.js';
import type { Report, Row } from './report/report.js';
import { saveReport } from './report/save.js';
import { SOFTWARE_WARNING } from './report/wording.js';
import { expectedSample, sampleOf } from './rows/check.js';
import { isFor } from './rows/workload.js';
import { selectWorkloads } from './rows/workloads.js';
import { supervise } from './supervise.js';
import { CEILINGS, type CeilingName } from './worker/ceilings.js';
import { CEILINGS_WORKER } from './worker/main.js';
import type { Identity, Outcome, RowResult, RowTask } from './worker/protocol.js';

/** The tasks of each process. Buffers are counted in a new one, whose pools hold nothing from other rows. */
function shiftsOf(contender: Contender, rows: readonly Row[]): RowTask[][] {
  const tasks = rows
    .filter(({ workload }) => isFor(workload, contender.role))
    .map(({ workload }) => ({ workload, sample: sampleOf(workload) }));
  const apart = tasks.filter(({ workload }) => workload.memory && 'load' in contender);
  const together = tasks.filter((task) => !apart.includes(task));
  return [together, ...apart.map((task) => [task])].filter((shift) => shift.length > 0);
}

/** The ceilings come first, because their adapter decides the sizes. */
async function startReport({ settings, limits, filters }: Options, entry: string): Promise<Report> {
  const ceilings: Report['ceilings'] = {};
  const command = workerCommand(entry, 'WebGPU', CEILINGS_WORKER);
  const tasks = Object.keys(CEILINGS) as CeilingName[];
  const identity = await supervise<CeilingName, number>(command, { settings, tasks }, limits, (name, outcome) =>
    recordCeiling(ceilings, name, outcome),
  );
  if (!identity) {
    const reasons = Object.values(ceilings).flatMap((outcome) => ('reason' in outcome ? [outcome.reason] : []));
    throw new Error(`WebGPU did not start: ${reasons[0]}`);
  }
  const { adapter = 'unnamed adapter', isSoftware = false, version } = identity;
  say(isSoftware ? SOFTWARE_WARNING : adapter);
  return {
    suite: 'WebGPU',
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
      recordCell(report, row, contender, outcome, expected);
    };
    let identity: Identity | undefined;
    for (const tasks of shifts)
      identity =
        (await supervise(commandOf(entry, 'WebGPU', contender), { settings, tasks }, limits, record)) ?? identity;
    report.contenders.push({ id, title, role, identity, seconds: (performance.now() - started) / 1000 });
    // After each contender, so that a run that is cut short leaves what it has.
    saveReport(report, out);
  }
  return report;
}
