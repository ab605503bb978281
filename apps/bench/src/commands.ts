// The command lines of the workers. `entry` is the path of the program, which is also its own worker.
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Contender } from './contenders/index.js';
import type { Suite } from './report/report.js';
import { WORKER_FLAG } from './worker/main.js';

export function workerCommand(entry: string, suite: Suite, name: string, nodeFlags: readonly string[] = []): string[] {
  // Node's flags decide which features of Wasm there are.
  const inherited = suite === 'Wasm' ? process.execArgv : [];
  return [process.execPath, ...inherited, ...nodeFlags, entry, WORKER_FLAG, suite, name];
}

export function commandOf(entry: string, suite: Suite, contender: Contender): string[] {
  if ('service' in contender) return workerCommand(entry, suite, contender.id);
  if ('load' in contender) return workerCommand(entry, suite, contender.id, contender.nodeFlags);
  // A script lies beside a bundle, or in the package's folder.
  const beside = join(dirname(entry), contender.script);
  return [process.env.PYTHON ?? 'python3', existsSync(beside) ? beside : join(dirname(entry), '..', contender.script)];
}
