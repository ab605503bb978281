// What `npm start`, `npm test` and the other root scripts run. Plain JavaScript on Node's own modules,
// because on a fresh clone nothing is installed or built yet.

import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { cachedDriverEnvironment } from './adapter.js';
import { faultsOfImports } from './floors.js';
import { root, runAttached, runQuietly, SetupError, say } from './programs.js';
import { parseTestArguments, runTests } from './tests.js';
import { build, install, pack, tool, turbo } from './workspace.js';

// npm moves to the repository's root, and INIT_CWD is where the user's relative paths start.
const cwd = process.env.INIT_CWD ?? process.cwd();

/**
 * Each takes the user's arguments and gives the exit code.
 * @type {Record<string, (args: string[]) => Promise<number>>}
 */
const tasks = {
  async start(args) {
    await install({ bench: false });
    const [env] = await Promise.all([cachedDriverEnvironment(), build({ bench: false })]);
    return runAttached([process.execPath, join(root, 'apps/examples/dist/main.js'), ...args], { cwd, env });
  },

  async test(args) {
    const options = parseTestArguments(args);
    await install();
    await build();
    return runTests(options);
  },

  async bench(args) {
    await install();
    const [env] = await Promise.all([cachedDriverEnvironment(), build()]);
    return runAttached([process.execPath, join(root, 'apps/bench/dist/main.js'), ...args], { cwd, env });
  },

  async build() {
    await install();
    await build();
    return 0;
  },

  async pack() {
    await install({ bench: false });
    await build({ bench: false });
    const folder = join(root, 'tarballs');
    // Or `*.tgz` would name an earlier version too.
    rmSync(folder, { recursive: true, force: true });
    await pack(folder);
    say(`Packed. In your project, run: npm install ${join(folder, '*.tgz')}`);
    return 0;
  },

  async api() {
    await install({ bench: false });
    await build({ bench: false });
    return runAttached([process.execPath, join(root, 'scripts/api/write.js')]);
  },

  async lint(args) {
    await install({ bench: false });
    const faults = faultsOfImports(join(root, 'packages'));
    for (const fault of faults) say(fault);
    const code = await runAttached([...tool('@biomejs/biome', 'biome'), 'check', '--error-on-warnings', ...args]);
    return code || Math.sign(faults.length);
  },

  async typecheck() {
    await install();
    await turbo('typecheck');
    await runQuietly('typecheck the scripts', [...tool('typescript', 'tsc'), '--project', 'scripts']);
    say('No type errors.');
    return 0;
  },
};

const [task, ...args] = process.argv.slice(2);
try {
  if (!Object.hasOwn(tasks, task)) throw new SetupError(`Name a task: ${Object.keys(tasks).join(', ')}.`);
  process.exitCode = await tasks[task](args);
} catch (error) {
  if (!(error instanceof SetupError)) throw error;
  say(error.message);
  process.exitCode = 1;
}
