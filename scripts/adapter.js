// Chooses the WebGPU adapter for a command: the system's own, or else a software driver.
import { fileURLToPath } from 'node:url';
import { driverEnvironment, driverNames, installDriver, isCached } from './drivers.js';
import { runQuietly } from './programs.js';

/**
 * @typedef {{ name: string, software: boolean }} AdapterInfo
 * @typedef {AdapterInfo & { env: NodeJS.ProcessEnv }} Adapter A process sees it under `env`.
 * @typedef {AdapterInfo | { problem: string, hopeless?: boolean }} Probe `hopeless`: no other driver would help.
 */

/** Where an adapter can come from, in order of preference. */
export const adapterSources = ['system', ...driverNames];

/**
 * The first adapter that works, downloading drivers as needed, and what was wrong with the sources before it.
 * @param {string[]} sources
 * @returns {Promise<{ adapter?: Adapter, problems: string[] }>}
 */
export async function findAdapter(sources) {
  const problems = [];
  for (const source of sources) {
    const env = source === 'system' ? {} : driverEnvironment(source);
    const outcome = source === 'system' ? await probe(env) : await probeOrInstall(source);
    if ('name' in outcome) return { adapter: { ...outcome, env }, problems };
    problems.push(`${source}: ${outcome.problem}`);
    if (outcome.hopeless) break;
  }
  return { problems };
}

/** The variables that select a cached software driver, if the system has no adapter of its own. Downloads nothing. */
export async function cachedDriverEnvironment() {
  const cached = driverNames.filter(isCached).map(driverEnvironment);
  if (cached.length === 0) return {};
  for (const env of [{}, ...cached]) {
    if ('name' in (await probe(env))) return env;
  }
  return {};
}

/**
 * A cached driver that has stopped working is installed anew: moving the repository breaks lavapipe's paths.
 * @param {string} driver
 * @returns {Promise<Probe>}
 */
async function probeOrInstall(driver) {
  const env = driverEnvironment(driver);
  if (isCached(driver)) {
    const outcome = await probe(env);
    if ('name' in outcome || outcome.hopeless) return outcome;
  }
  return installDriver(driver).then(() => probe(env), asProblem);
}

/**
 * @param {NodeJS.ProcessEnv} env
 * @returns {Promise<Probe>}
 */
function probe(env) {
  const command = [process.execPath, fileURLToPath(new URL('probe.js', import.meta.url))];
  return runQuietly('ask Dawn for an adapter', command, { env, timeout: 60_000 })
    .then((output) => JSON.parse(/^probe: (.*)$/m.exec(output)?.[1] ?? '{ "problem": "Dawn gave no answer." }'))
    .catch(asProblem);
}

/** @param {Error} error */
function asProblem(error) {
  return { problem: error.message };
}
