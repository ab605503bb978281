// Software Vulkan drivers for Linux, installed under .cache without root.
// Each folder holds the driver's manifest and a Vulkan loader, since the system's may be missing or too old.
import { copyFileSync, existsSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { cache, findProgram, installFromCondaForge, runQuietly, SetupError, say } from './programs.js';

const MANIFEST = 'icd.json';
// Alone in its folder, so that putting it on the library path replaces no other library.
const LOADER = 'loader/libvulkan.so.1';

/**
 * The better one first: lavapipe has `shader-f16` and subgroup matrices, so more kernels get tested.
 * @type {Record<string, { needs: string, source: string, unpack: (folder: string) => Promise<void> }>}
 */
const drivers = {
  lavapipe: { needs: 'micromamba', source: 'conda-forge', unpack: unpackLavapipe },
  swiftshader: { needs: 'apt-get', source: "Debian's chromium-common", unpack: unpackSwiftShader },
};

export const driverNames = Object.keys(drivers);

/** @param {string} name */
const folderOf = (name) => join(cache, 'drivers', name);

/**
 * The manifest is written last, so an interrupted install does not count.
 * @param {string} name
 */
export function isCached(name) {
  return existsSync(join(folderOf(name), MANIFEST));
}

/**
 * The variables under which a process sees this driver and no other.
 * @param {string} name
 */
export function driverEnvironment(name) {
  const folder = folderOf(name);
  return {
    VK_DRIVER_FILES: join(folder, MANIFEST),
    VK_LOADER_LAYERS_DISABLE: '~implicit~',
    LD_LIBRARY_PATH: [join(folder, LOADER, '..'), process.env.LD_LIBRARY_PATH].filter(Boolean).join(delimiter),
  };
}

/**
 * Downloads a driver, in place of any copy that is cached.
 * @param {string} name
 */
export async function installDriver(name) {
  const { needs, source, unpack } = drivers[name];
  if (process.platform !== 'linux') throw new SetupError('It can be installed on Linux only.');
  if (!findProgram(needs)) throw new SetupError(`Installing it needs ${needs}, which is not on PATH.`);

  say(`Fetching the software driver ${name} from ${source}…`);
  const folder = folderOf(name);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(join(folder, LOADER, '..'), { recursive: true });
  try {
    await unpack(folder);
  } catch (error) {
    rmSync(folder, { recursive: true, force: true });
    throw error;
  }
}

/** @param {string} folder */
async function unpackLavapipe(folder) {
  const prefix = join(folder, 'prefix');
  await installFromCondaForge(prefix, ['mesa-lavapipe>=26', 'libvulkan-loader']);
  const manifests = join(prefix, 'share/vulkan/icd.d');
  copyFileSync(join(prefix, 'lib/libvulkan.so.1'), join(folder, LOADER));
  copyFileSync(join(manifests, readdirSync(manifests)[0]), join(folder, MANIFEST));
}

/** @param {string} folder */
async function unpackSwiftShader(folder) {
  const work = join(folder, 'download');
  mkdirSync(join(work, 'lists/partial'), { recursive: true });
  // Package lists of our own: the system's may be stale or absent, and only root can refresh those.
  const apt = ['apt-get', '-qq', '-o', `Dir::State::Lists=${join(work, 'lists')}`, '-o', `Dir::Cache=${work}`];
  await runQuietly('fetch the package lists', [...apt, 'update']);
  await runQuietly('download chromium-common', [...apt, 'download', 'chromium-common'], { cwd: work });
  const archives = readdirSync(work).filter((file) => file.endsWith('.deb'));
  await runQuietly('unpack chromium-common', ['dpkg-deb', '--extract', ...archives, 'files'], { cwd: work });

  const files = join(work, 'files/usr/lib/chromium');
  copyFileSync(join(files, 'libvulkan.so.1'), join(folder, LOADER));
  copyFileSync(join(files, 'libvk_swiftshader.so'), join(folder, 'libvk_swiftshader.so'));
  copyFileSync(join(files, 'vk_swiftshader_icd.json'), join(folder, MANIFEST));
  rmSync(work, { recursive: true });
}
