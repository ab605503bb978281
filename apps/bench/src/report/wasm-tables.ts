// What only the Wasm suite tells: its method, how many cores were kept busy, and how fast a model's weights were read.
import { ROUNDS } from '../worker/protocol.js';
import { type Entrant, ifRight, type Report, readCeilingOf, weightRateOf } from './report.js';
import { table } from './table.js';
import { countThreads, formatFigure } from './wording.js';

/** The engine collects garbage and compiles on threads of its own. */
const SPARE_CORES = 0.2;
/** No contender waits for anything, so with less than this it was kept from its core. */
const LEAST_CORES = 0.9;

export function describeMethod({ settings }: Report): string {
  return (
    `Each contender has its own process. After a warm-up they take turns for ${ROUNDS} rounds, and the median turn ` +
    `counts. A turn is a batch of at least one call and about ${settings.batchMilliseconds} ms, or a share of one run ` +
    'of decoding. The inputs are seeded and already in place. The last output is read back and sampled against ' +
    'float64 arithmetic, and decoded tokens are compared with recorded ones or with a pass that has no cache.'
  );
}

function busyCoresOf({ rows }: Report, { id }: Entrant): { work: string; cores: number }[] {
  return rows.flatMap(({ workload, cells }) => {
    const cores = ifRight(cells[id])?.busyCores;
    return cores === undefined ? [] : [{ work: workload.name, cores }];
  });
}

export function threadsTable(report: Report): string {
  const rows = report.contenders.map((entrant) => {
    const { title, role, threads, identity } = entrant;
    const cores = busyCoresOf(report, entrant).map(({ cores }) => cores);
    const range = cores.length > 0 ? `${Math.min(...cores).toFixed(2)} to ${Math.max(...cores).toFixed(2)}` : '';
    return [
      title,
      role,
      identity?.version ?? 'did not start',
      identity?.features?.join(', ') ?? 'not told',
      `${threads}`,
      range,
    ];
  });
  return table(['Contender', 'Role', 'Version', 'Features', 'Threads', 'CPU time over wall time'], rows);
}

/** A line for each cell that used more cores than its contender was given. */
export function busyCoreWarnings(report: Report): string[] {
  return report.contenders.flatMap((entrant) => {
    const { title, threads = 1 } = entrant;
    return busyCoresOf(report, entrant)
      .filter(({ cores }) => cores > threads + SPARE_CORES)
      .map(({ work, cores }) => `- ${title}, ${work}: kept ${cores.toFixed(2)} cores busy on ${countThreads(threads)}`);
  });
}

export function busyMachineWarning(report: Report): string | undefined {
  const cells = report.contenders.flatMap((entrant) => busyCoresOf(report, entrant));
  const starved = cells.filter(({ cores }) => cores < LEAST_CORES).length;
  if (starved === 0) return undefined;
  return `**BUSY MACHINE: ${starved} of ${cells.length} figures had less than a whole core, so treat them with doubt.**`;
}

export function weightRatesTable(report: Report): string | undefined {
  const rows = report.rows.flatMap(({ workload, cells }) =>
    report.contenders.flatMap(({ id, threads = 1 }) => {
      const cell = ifRight(cells[id]);
      const rate = cell && weightRateOf(cell);
      if (!cell?.weightBytes || !rate) return [];
      const read = readCeilingOf(report, threads);
      const figures = [cell.figure, cell.weightBytes / 1e6, rate].map(formatFigure);
      return [[workload.name, `${threads}`, ...figures, read ? `${((100 * rate) / read).toFixed(1)}%` : '']];
    }),
  );
  const header = ['Work', 'Threads', 'tokens/s', 'Weights a step, MB', 'GB/s', 'Of read bandwidth'];
  return rows.length > 0 ? table(header, rows) : undefined;
}
