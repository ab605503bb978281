// Dawn is a native addon, which finds its binary beside its own file, and a worker starts from a file too. Neither
// survives being copied into a bundle, so these imports are hidden from bundlers, and left to the runtime.
import { DeviceError, messageOf } from '@tensorloom/core/backend';
import type * as Installed from './installed.js';

const OUR_PACKAGE = '@tensorloom/backend-webgpu';

/** Gives nothing if the package is not installed where this file, or the bundle that holds it, can see it. */
async function importIfInstalled<Module>(specifier: string): Promise<Module | undefined> {
  try {
    return await import(/* webpackIgnore: true */ /* @vite-ignore */ specifier);
  } catch (error) {
    if (isMissing(error)) return undefined;
    throw error;
  }
}

const isMissing = (error: unknown) => Object(error).code === 'ERR_MODULE_NOT_FOUND';

const importInstalled = () => importIfInstalled<typeof Installed>(`${OUR_PACKAGE}/installed`);

/** With pnpm, a bundle sees only the project's own dependencies, and so reaches `webgpu` through our package. */
export async function importDawn(): ReturnType<typeof Installed.importDawn> {
  try {
    const dawn =
      (await importIfInstalled<typeof import('webgpu')>('webgpu')) ?? (await (await importInstalled())?.importDawn());
    if (dawn) return dawn;
  } catch (cause) {
    const reason = messageOf(cause).split('\n')[0];
    if (!isMissing(cause))
      throw new DeviceError(`the 'webgpu' package is installed, but did not load: ${reason}`, { cause });
  }
  throw new DeviceError("the 'webgpu' package is not installed beside the program; run `npm install webgpu`");
}

export async function findSyncWorker(): Promise<URL> {
  const installed = await importInstalled();
  if (installed) return installed.SYNC_WORKER;
  throw new DeviceError(
    `its worker cannot be bundled, so ${OUR_PACKAGE} and its peer must be installed beside the bundle`,
  );
}
