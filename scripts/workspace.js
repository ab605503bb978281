// Takes a fresh clone to a built workspace with nothing but Node and npm.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { cache, root, runQuietly, SetupError, say } from './programs.js';

/** The benchmark's peers weigh hundreds of megabytes, so `bench: false` leaves it out. */
const WITHOUT_BENCH = '--filter=!@tensorloom/bench';

/** Installs the locked dependencies, unless they are in place, and puts the pinned pnpm on PATH. */
export async function install({ bench = true } = {}) {
  requireSupportedNode();
  const pnpm = await fetchPnpm();
  // turbo looks for pnpm on PATH.
  process.env.PATH = join(pnpm, 'node_modules/.bin') + delimiter + process.env.PATH;

  // Kept inside node_modules, so that deleting that folder brings on a new install.
  const stamp = join(root, 'node_modules/.installed');
  const complete = dependencyFingerprint();
  const fingerprint = bench ? complete : `${complete} ${WITHOUT_BENCH}`;
  if (existsSync(stamp) && [complete, fingerprint].includes(readFileSync(stamp, 'utf8'))) return;

  say('Installing dependencies…');
  rmSync(stamp, { force: true });
  const flags = ['--frozen-lockfile', '--prod=false', '--config.confirm-modules-purge=false', '--loglevel=warn'];
  if (!bench) flags.push(WITHOUT_BENCH);
  await runQuietly('install the dependencies', [...tool('pnpm', 'pnpm', pnpm), 'install', ...flags]);
  writeFileSync(stamp, fingerprint);
}

/** Builds every package that changed. */
export async function build({ bench = true } = {}) {
  // A build that turbo has cached is over before this would show.
  const notice = setTimeout(() => say('Building…'), 1500);
  await turbo('build', bench ? [] : [WITHOUT_BENCH]).finally(() => clearTimeout(notice));
}

/**
 * Writes a tarball of each package, as it is built now. Without `prepare`, which would build it again.
 * @param {string} destination
 */
export async function pack(destination) {
  const args = ['--filter', './packages/*', 'pack', '--config.ignore-scripts=true', '--pack-destination', destination];
  await runQuietly('pack the packages', [...tool('pnpm', 'pnpm', await fetchPnpm()), ...args]);
}

/**
 * Runs a script of every package, in dependency order.
 * @param {string} task
 * @param {string[]} [flags]
 */
export function turbo(task, flags = []) {
  const command = [...tool('turbo'), 'run', task, '--output-logs=errors-only', ...flags];
  return runQuietly(`${task} the packages`, command, { env: { TURBO_TELEMETRY_DISABLED: '1' } });
}

/**
 * The command that runs an installed package's program. It bypasses `.bin`, whose entries need a shell on Windows.
 * @param {string} name The package.
 * @param {string} [program]
 * @param {string} [project] The folder that holds `node_modules`.
 */
export function tool(name, program = name, project = root) {
  const folder = join(project, 'node_modules', name);
  return [process.execPath, join(folder, readManifest(folder).bin[program])];
}

/** The command that runs npm, which on Windows is a batch file and cannot be started by name. */
export function npm() {
  const besideNode = join(dirname(process.execPath), 'node_modules/npm/bin/npm-cli.js');
  const script = [process.env.npm_execpath, besideNode].find(
    (path) => path?.endsWith('npm-cli.js') && existsSync(path),
  );
  return script ? [process.execPath, script] : ['npm'];
}

/** Gives the folder of a project in which the pnpm of `packageManager` is installed, fetching it the first time. */
export async function fetchPnpm() {
  const [pinned] = readManifest(root).packageManager.split('+');
  const folder = join(cache, pinned.replace('@', '-'));
  if (existsSync(folder)) return folder;

  say(`Fetching ${pinned}…`);
  // Renamed into place at the end, so that an interrupted download is never taken for a whole one.
  const staging = `${folder}.${process.pid}`;
  try {
    mkdirSync(staging, { recursive: true });
    const flags = ['--no-save', '--no-audit', '--no-fund', '--ignore-scripts', '--loglevel=error'];
    await runQuietly(`fetch ${pinned}`, [...npm(), 'install', pinned, '--prefix', staging, ...flags], { cwd: staging });
    if (!existsSync(folder)) renameSync(staging, folder);
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
  return folder;
}

function requireSupportedNode() {
  const oldest = readManifest(root).engines.node.replace('>=', '');
  if (process.versions.node.localeCompare(oldest, 'en', { numeric: true }) < 0) {
    throw new SetupError(`Tensorloom needs Node ${oldest} or later, and this is ${process.versions.node}.`);
  }
}

/** A hash of everything that decides what an install does. */
function dependencyFingerprint() {
  const members = ['packages', 'apps'].flatMap((group) =>
    readdirSync(join(root, group)).map((name) => join(group, name)),
  );
  const files = [
    'pnpm-lock.yaml',
    'pnpm-workspace.yaml',
    ...['.', ...members].map((path) => join(path, 'package.json')),
  ];
  const hash = createHash('sha256').update(`${root} ${process.platform} ${process.arch}`);
  for (const file of files) {
    if (existsSync(join(root, file))) hash.update(readFileSync(join(root, file)));
  }
  return hash.digest('hex');
}

/** @param {string} name A package's. */
export function isOurs(name) {
  return name.startsWith('@tensorloom/');
}

/** @param {string} folder */
export function readManifest(folder) {
  return JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
}
