import type { Platform } from './platform.js';

/** A browser that has run out of threads may neither start a worker nor say so. */
const PATIENCE_MILLISECONDS = 10_000;

export const platform: Platform = {
  coreCount: () => globalThis.navigator?.hardwareConcurrency ?? 1,
  canShareMemory: () => globalThis.crossOriginIsolated === true && typeof Worker === 'function',
  async startWorker(source, briefing) {
    const script = `onmessage = ({ data }) => { postMessage('ready'); (${source})(data); };`;
    const url = URL.createObjectURL(new Blob([script], { type: 'text/javascript' }));
    let worker: Worker | undefined;
    let timer: ReturnType<typeof setTimeout> | undefined;
    try {
      await new Promise((resolve, reject) => {
        timer = setTimeout(reject, PATIENCE_MILLISECONDS);
        worker = Object.assign(new Worker(url), { onmessage: resolve, onerror: reject });
        worker.postMessage(briefing);
      });
      return () => worker?.terminate();
    } catch (error) {
      worker?.terminate();
      throw error;
    } finally {
      clearTimeout(timer);
      URL.revokeObjectURL(url);
    }
  },
};
