import { parseArgs } from 'node:util';
import { ArgumentError, type BackendPlugin } from '@tensorloom/core';
import { messageOf } from '@tensorloom/core/backend';
import { formatReports } from '../format.js';
import { DEFAULT_TIMEOUT } from '../harness/deadline.js';
import type { ConformanceReport } from '../report.js';
import { runConformance } from '../run.js';
import { selectCases } from '../selection.js';
import { loadPlugins } from './plugins.js';
import { clearProgress, showProgress } from './progress.js';

const HELP = `Usage: tensorloom-conformance <module>... [flags]

Runs the conformance suite on the backends that the modules export. A module is a
file or a package whose default export is a plugin, a list of plugins, or a
function that makes either. Write module#name for another export.

  --filter TEXT   Only the cases whose group/op/dtype/topic holds TEXT, in which
                  * stands for anything. May be given several times
  --backend NAME  Only the plugin with this name. May be given several times
  --seed N        Chooses the random inputs and op chains (default: 0)
  --bail          Stop each backend at its first failure
  --timeout S     Give up on a backend when a case takes S seconds (default: 300)
  --json          Print the reports as JSON instead of text
  --no-table      Leave out the table of op × dtype × backend
  --quiet         Show no progress
  --list          Print the names of the cases, and run nothing
  --help          Show this help

The exit code is 0 if all is well, 1 if a case fails or a backend cannot start,
and 2 for a mistake in the command.`;

const FLAGS = {
  filter: { type: 'string', multiple: true },
  backend: { type: 'string', multiple: true },
  seed: { type: 'string', default: '0' },
  bail: { type: 'boolean' },
  timeout: { type: 'string', default: String(DEFAULT_TIMEOUT / 1000) },
  json: { type: 'boolean' },
  'no-table': { type: 'boolean' },
  quiet: { type: 'boolean' },
  list: { type: 'boolean' },
  help: { type: 'boolean', short: 'h' },
} as const;

/** The command `tensorloom-conformance`. It sets the exit code. */
export async function main(args: string[]): Promise<void> {
  // A reader that has seen enough, such as `head`, changes nothing about the verdict.
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
  try {
    process.exitCode = (await run(args)) ? 0 : 1;
  } catch (error) {
    if (!(error instanceof ArgumentError)) throw error;
    console.error(`error: ${error.message}`);
    process.exitCode = 2;
  }
  // A backend may leave a worker or a timer behind, which would keep the process alive for ever.
  process.stdout.write('', () => setTimeout(() => process.exit(), 1000).unref());
}

/** Gives whether all is well. */
async function run(args: string[]): Promise<boolean> {
  const { values: flags, positionals: modules } = parse(args);
  const { filter, bail } = flags;
  if (flags.help || flags.list) {
    console.log(flags.help ? HELP : [...selectCases(filter).keys()].join('\n'));
    return true;
  }
  if (modules.length === 0) throw new ArgumentError('Name a module that exports a backend. --help says how.');
  if (!/^-?\d+$/.test(flags.seed)) throw new ArgumentError(`--seed takes an integer, not '${flags.seed}'.`);
  const [seed, timeout] = [Number(flags.seed), 1000 * Number(flags.timeout)];
  if (!(timeout > 0)) throw new ArgumentError(`--timeout takes seconds, above 0, not '${flags.timeout}'.`);

  const commands = new Map<ConformanceReport, string>();
  for (const { plugin, command } of await chooseBackends(modules, flags.backend ?? [])) {
    const onProgress = flags.quiet ? undefined : showProgress(plugin.name);
    commands.set(await runConformance(plugin, { filter, seed, bail, timeout, onProgress }), command);
    if (onProgress) clearProgress();
  }
  const reports = [...commands.keys()];
  if (flags.json) console.log(JSON.stringify(reports, spellNonFinite, 2));
  else console.log(formatReports(reports, { table: !flags['no-table'], command: (each) => commands.get(each) ?? '' }));
  return reports.every(({ failed }) => failed === 0);
}

function parse(args: string[]) {
  try {
    return parseArgs({ args, options: FLAGS, allowPositionals: true });
  } catch (cause) {
    throw new ArgumentError(messageOf(cause), { cause });
  }
}

/** Each plugin that is to run, with the command that runs it alone. */
async function chooseBackends(modules: string[], names: string[]) {
  const backends: { plugin: BackendPlugin; command: string }[] = [];
  for (const module of modules) {
    const plugins = await loadPlugins(module);
    for (const plugin of plugins) {
      const words = [module, ...(plugins.length > 1 ? ['--backend', plugin.name] : [])];
      backends.push({ plugin, command: `npx tensorloom-conformance ${words.map(quote).join(' ')}` });
    }
  }
  const known = backends.map(({ plugin }) => plugin.name);
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined)
    throw new ArgumentError(`No backend is named '${unknown}'. There are: ${known.join(', ')}.`);
  return backends.filter(({ plugin }) => names.length === 0 || names.includes(plugin.name));
}

function quote(word: string): string {
  return /^[\w@./:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** JSON would turn NaN and the infinities into null, and they are often the very point. */
function spellNonFinite(_: string, value: unknown): unknown {
  return typeof value === 'number' && !Number.isFinite(value) ? String(value) : value;
}
