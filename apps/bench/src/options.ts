import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { CONTENDERS, type Contender } from './contenders/index.js';
import { selectWorkloads } from './rows/workloads.js';
import type { TimeLimits } from './supervise.js';
import type { Settings } from './worker/protocol.js';

const DEFAULT_CONTENDERS = CONTENDERS.filter(({ role }) => role !== 'yardstick').map(({ id }) => id);
const DEFAULT_BATCH_MILLISECONDS = 60;
const DEFAULT_TIMEOUT_SECONDS = 30;

export const USAGE = `Usage: npm run bench -- [options]

  --filter TEXT      Only the rows whose name holds TEXT. May be repeated.
  --contenders A,B   Any of ${CONTENDERS.map(({ id }) => id).join(', ')}. Default: ${DEFAULT_CONTENDERS.join(',')}.
  --torch            Add PyTorch on CUDA as a yardstick. It runs in $PYTHON, or else python3.
  --unchecked        Turn Tensorloom's bounds checks off.
  --batch-ms N       The length of each timed batch. Default: ${DEFAULT_BATCH_MILLISECONDS}.
  --timeout SECONDS  The limit for a row; a contender gets five times that. Default: ${DEFAULT_TIMEOUT_SECONDS}, more for longer batches.
  --out DIR          Where bench.json, bench.md and bench.svg go. Default: apps/bench/results.
  --help             Show this.`;

export interface Options {
  readonly help: boolean;
  readonly filters: readonly string[];
  readonly contenders: readonly Contender[];
  readonly settings: Settings;
  readonly limits: TimeLimits;
  readonly out: string;
}

function positive(flag: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  const value = Number(text);
  if (!(value > 0 && value <= 1e5))
    throw new RangeError(`--${flag} takes a number above 0, up to 100000; got '${text}'`);
  return value;
}

function selectContenders(ids: string[]): Contender[] {
  const known = CONTENDERS.map(({ id }) => id);
  const unknown = ids.find((id) => !known.includes(id));
  if (unknown !== undefined) throw new RangeError(`--contenders takes ${known.join(', ')}; got '${unknown}'`);
  return CONTENDERS.filter(({ id }) => ids.includes(id));
}

export function parseOptions(args: string[]): Options {
  const { values } = parseArgs({
    args,
    options: {
      filter: { type: 'string', multiple: true, default: [] },
      contenders: { type: 'string', default: DEFAULT_CONTENDERS.join(',') },
      torch: { type: 'boolean', default: false },
      unchecked: { type: 'boolean', default: false },
      'batch-ms': { type: 'string' },
      timeout: { type: 'string' },
      out: { type: 'string', default: fileURLToPath(new URL('../results', import.meta.url)) },
      help: { type: 'boolean', default: false },
    },
  });
  // A mistyped filter should fail before anything has run.
  selectWorkloads(values.filter, false);
  const batchMilliseconds = positive('batch-ms', values['batch-ms']) ?? DEFAULT_BATCH_MILLISECONDS;
  const task = positive('timeout', values.timeout) ?? Math.max(DEFAULT_TIMEOUT_SECONDS, batchMilliseconds / 10);
  return {
    help: values.help,
    filters: values.filter,
    contenders: selectContenders([...values.contenders.split(','), ...(values.torch ? ['torch'] : [])]),
    settings: { batchMilliseconds, boundsChecks: !values.unchecked },
    limits: { start: 3 * task, task, total: 5 * task },
    out: values.out,
  };
}
