// The runtimes that the tests try besides this Node and Chromium. They are installed under .cache, without root.
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cache, findProgram, installFromCondaForge, SetupError, say } from './programs.js';

/** Each one's package on conda-forge, and its program there. */
const RUNTIMES = {
  // Its `bin/firefox` is a script that passes no signal on.
  firefox: { spec: 'firefox>=157', program: 'FirefoxApp/firefox' },
  bun: { spec: 'bun>=1.3', program: 'bun' },
  'node-22': { spec: 'nodejs=22', program: 'node' },
  'node-24': { spec: 'nodejs=24', program: 'node' },
};

/**
 * Gives the path of a runtime's program, fetching it the first time.
 * @param {keyof typeof RUNTIMES} name
 */
export async function fetchRuntime(name) {
  const { spec, program } = RUNTIMES[name];
  const prefix = join(cache, 'runtimes', name);
  // It is written last, so an interrupted install does not count.
  const stamp = join(prefix, 'installed');
  if (!existsSync(stamp) || readFileSync(stamp, 'utf8') !== spec) {
    if (process.platform !== 'linux' || !findProgram('micromamba'))
      throw new SetupError(`Installing ${name} needs Linux, and micromamba on PATH.`);
    say(`Fetching ${name} from conda-forge…`);
    rmSync(prefix, { recursive: true, force: true });
    await installFromCondaForge(prefix, [spec]);
    writeFileSync(stamp, spec);
  }
  return join(prefix, 'bin', program);
}

/**
 * As `fetchRuntime`, for tests. Where the runtime cannot be had it says so aloud and gives nothing, or with CI=true fails.
 * @param {keyof typeof RUNTIMES} name
 */
export function runtimeToTest(name) {
  return fetchRuntime(name).catch((error) => {
    if (process.env.CI === 'true')
      throw new SetupError(`No ${name}, and with CI=true that is a failure. ${error.message}`);
    const rule = '!'.repeat(80);
    say([rule, `SKIPPED the tests on ${name}. ${error.message}`, rule].join('\n'));
    return undefined;
  });
}
