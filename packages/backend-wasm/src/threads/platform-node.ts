import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import type { Platform } from './platform.js';

export const platform: Platform = {
  coreCount: availableParallelism,
  canShareMemory: () => typeof SharedArrayBuffer === 'function',
  startWorker(source, briefing) {
    const script = `import('node:worker_threads').then(({ parentPort, workerData }) => {
      parentPort.postMessage('ready');
      (${source})(workerData);
    })`;
    // Without the program's flags and NODE_OPTIONS, whose preloaded modules would run again in each worker.
    const worker = new Worker(script, { eval: true, workerData: briefing, execArgv: [], env: {} });
    return new Promise((resolve, reject) => {
      worker.on('error', reject);
      worker.once('exit', (code) => reject(new Error(`A worker ended with code ${code}`)));
      worker.once('message', () => {
        worker.unref();
        resolve(() => worker.terminate());
      });
    });
  },
};
