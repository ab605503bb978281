import { runConformance } from '@tensorloom/conformance';
import { plugins, tryToStart } from './backends.js';
import type { Handler } from './job.js';

/** On SwiftShader a large case can outlast the usual five minutes. */
const SOFTWARE_TIMEOUT_MS = 3_600_000;

export const conformance: Handler<'conformance'> = async ({ backend, filter, seed }, { emit, signal }) => {
  const timeout = (await tryToStart(backend)).isSoftwareGpu ? SOFTWARE_TIMEOUT_MS : undefined;
  return runConformance(plugins[backend], { filter, seed, timeout, signal, onProgress: emit });
};
