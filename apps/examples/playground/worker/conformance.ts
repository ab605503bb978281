import { type ConformanceProgress, runConformance } from '@tensorloom/conformance';
import { plugins, tryToStart } from './backends.js';
import { isLoadingFailure } from './explain.js';
import type { Handler } from './job.js';

/** On SwiftShader a large case can outlast the usual five minutes. */
const SOFTWARE_TIMEOUT_MS = 3_600_000;

export const conformance: Handler<'conformance'> = async ({ backend, filter, seed }, { emit, signal }) => {
  const timeout = (await tryToStart(backend)).isSoftwareGpu ? SOFTWARE_TIMEOUT_MS : undefined;
  const onProgress = (progress: ConformanceProgress) => {
    throwIfNotLoaded(progress.result.failure?.message);
    emit(progress);
  };
  const report = await runConformance(plugins[backend], { filter, seed, timeout, signal, onProgress });
  throwIfNotLoaded(report.error);
  return report;
};

/** The suite blames the backend for whatever goes wrong, even for code of the page's that did not arrive. */
function throwIfNotLoaded(message = ''): void {
  if (isLoadingFailure(message)) throw new Error(message);
}
