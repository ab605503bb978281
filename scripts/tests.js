// Runs vitest on a WebGPU adapter. Files named *.gpu.test.ts need one and never skip by themselves:
// leaving them out is decided here, aloud, so that no run looks complete when it was not.
import { adapterSources, findAdapter } from './adapter.js';
import { runAttached, runQuietly, SetupError, say } from './programs.js';
import { tool } from './workspace.js';

const GPU_SUFFIX = '.gpu.test.ts';

const REMEDY = `To get an adapter, do one of these:
  - install your GPU's driver (on Linux its Vulkan driver, and the loader libvulkan1);
  - on Linux, install micromamba, and npm test fetches the software driver lavapipe;
  - on Debian, let apt-get reach its mirrors, and npm test fetches SwiftShader (root is not needed);
  - set VK_DRIVER_FILES to the manifest of a Vulkan driver that you have.`;

/**
 * Takes our own `--driver`, `--slow` and `--thorough` out of the arguments. The rest are vitest's.
 * @param {string[]} args
 */
export function parseTestArguments(args) {
  const vitestArgs = [];
  let driver = 'auto';
  for (let i = 0; i < args.length; i++) {
    if (args[i] === '--driver') driver = args[++i] ?? '';
    else if (args[i].startsWith('--driver=')) driver = args[i].slice('--driver='.length);
    else if (!['--slow', '--thorough'].includes(args[i])) vitestArgs.push(args[i]);
  }
  const choices = ['auto', ...adapterSources, 'none'];
  if (!choices.includes(driver)) throw new SetupError(`--driver takes ${choices.join(', ')}; got '${driver}'.`);
  // A thorough run includes the slow tier.
  const mode = ['thorough', 'slow'].find((name) => args.includes(`--${name}`));
  return { driver, mode, vitestArgs };
}

/**
 * The mode for vitest.config.ts, when the user names none. A GPU has time for both tiers, and a path may lie in either.
 * @param {string[]} vitestArgs
 * @param {{ software: boolean }} [adapter]
 */
export async function usualMode(vitestArgs, adapter) {
  // Imported late, since a fresh clone loads this file before it has installed anything.
  const { parseCLI } = await import('vitest/node');
  const { filter } = parseCLI(['vitest', 'run', ...vitestArgs], { allowUnknownOptions: true });
  return filter.length > 0 || adapter?.software === false ? 'both' : 'fast';
}

/**
 * Gives the exit code.
 * @param {ReturnType<typeof parseTestArguments>} options
 */
export async function runTests({ driver, mode: askedMode, vitestArgs }) {
  const sources = adapterSources.filter((source) => driver === 'auto' || driver === source);
  const { adapter, problems } = await findAdapter(sources);
  const mode = askedMode ?? (await usualMode(vitestArgs, adapter));
  /** @type {typeof runAttached} */
  const runVitest = async (args, options) => {
    const code = await runAttached([...tool('vitest'), 'run', `--mode=${mode}`, ...vitestArgs, ...args], options);
    if (mode === 'fast') say('That was the fast tier. `npm test -- --slow` runs the other.');
    return code;
  };
  if (adapter) {
    say(`WebGPU tests run on ${adapter.name} (${adapter.software ? 'software' : 'hardware'}).`);
    return runVitest([], { env: adapter.env });
  }

  const cause = driver === 'none' ? 'You chose --driver=none.' : `${problems.join('\n')}\n\n${REMEDY}`;
  if (process.env.CI === 'true')
    throw new SetupError(`No WebGPU adapter, and with CI=true that is a failure.\n${cause}`);
  if (adapterSources.includes(driver)) throw new SetupError(`No WebGPU adapter from --driver=${driver}.\n${cause}`);

  say('No WebGPU adapter: running only the tests that need none.');
  const code = await runVitest(['--exclude', `**/*${GPU_SUFFIX}`]);
  const files = (await listGpuTests()).map((file) => `  ${file}`);
  const rule = '!'.repeat(80);
  say([rule, 'SKIPPED for want of a WebGPU adapter:', ...files, '', cause, rule].join('\n'));
  return code;
}

async function listGpuTests() {
  const listing = await runQuietly('list the WebGPU tests', [...tool('vitest'), 'list', GPU_SUFFIX, '--filesOnly']);
  return listing.split(/\r?\n/).filter((line) => line.endsWith(GPU_SUFFIX));
}
