// Finds and runs other programs. Nothing goes through a shell, so arguments need no quoting on any system.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { constants } from 'node:os';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** The repository's folder. */
export const root = fileURLToPath(new URL('..', import.meta.url));

/** Where downloaded tools are kept. Git ignores it, and deleting it is always safe. */
export const cache = join(root, '.cache');

/** A failure whose message tells the user all there is to know, so it is shown without a stack. */
export class SetupError extends Error {}

/** @typedef {{ cwd?: string, env?: NodeJS.ProcessEnv, timeout?: number }} RunOptions `env` adds to our own. */

/**
 * Reports progress on stderr, since stdout belongs to the command that the user asked for.
 * @param {string} message
 */
export function say(message) {
  process.stderr.write(`${message}\n`);
}

/**
 * The full path of a program on PATH, if there is one.
 * @param {string} name
 */
export function findProgram(name) {
  const folders = (process.env.PATH ?? '').split(delimiter).filter(Boolean);
  return folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
}

/**
 * Runs a program to its end and gives its output, which the user sees only if it fails.
 * @param {string} goal Completes the sentence "Could not …".
 * @param {string[]} command
 * @param {RunOptions} [options]
 */
export async function runQuietly(goal, command, options) {
  const child = start(command, ['ignore', 'pipe', 'pipe'], options);
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream?.setEncoding('utf8').on('data', (text) => {
      output += text;
    });
  }
  const [code, signal] = await once(child, 'close').catch((error) => {
    throw new SetupError(`Could not ${goal}: ${error.message}`);
  });
  if (code !== 0) throw new SetupError(`Could not ${goal} (${signal ?? `exit code ${code}`}):\n${output.trim()}`);
  return output;
}

/**
 * Installs packages of conda-forge into a new folder, with micromamba.
 * @param {string} prefix
 * @param {string[]} specs
 */
export function installFromCondaForge(prefix, specs) {
  const flags = ['--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
  return runQuietly('install it', ['micromamba', 'create', ...flags, ...specs]);
}

/**
 * Hands the terminal to a program and gives its exit code.
 * @param {string[]} command
 * @param {RunOptions} [options]
 * @returns {Promise<number>}
 */
export async function runAttached(command, options) {
  const child = start(command, 'inherit', options);
  // Killing this script alone would leave the program running with nobody waiting for it.
  const forward = (/** @type {NodeJS.Signals} */ signal) => child.kill(signal);
  process.on('SIGINT', forward).on('SIGTERM', forward);
  const [code, signal] = await once(child, 'close');
  process.off('SIGINT', forward).off('SIGTERM', forward);
  return code ?? 128 + constants.signals[/** @type {NodeJS.Signals} */ (signal)];
}

/**
 * @param {string[]} command
 * @param {import('node:child_process').StdioOptions} stdio
 * @param {RunOptions} [options]
 */
function start([program, ...args], stdio, { cwd = root, env, timeout } = {}) {
  return spawn(program, args, { cwd, stdio, timeout, env: { ...process.env, ...env } });
}
