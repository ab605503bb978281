import { afterEach, expect, test, vi } from 'vitest';
import { WorkerClient } from '../playground/page/client.js';

afterEach(() => vi.unstubAllGlobals());

/** A client with a job that was asked to stop, and the stand-in for its first worker. */
function stopJob() {
  const workers = [];
  vi.stubGlobal(
    'Worker',
    class {
      postMessage = vi.fn();
      terminate = vi.fn();
      constructor() {
        workers.push(this);
      }
    },
  );
  const client = new WorkerClient(() => {});
  const controller = new AbortController();
  const job = client.run('benchmark', { backend: 'webgpu' }, { signal: controller.signal });
  controller.abort('stopped');
  return { client, job, worker: workers[0] };
}

test('a restart ends a worker that is too busy to hear of a stop', async () => {
  const { client, job, worker } = stopJob();
  client.restart();
  await expect(job).rejects.toBe('stopped');
  expect(worker.terminate).toHaveBeenCalledOnce();
});

test('a restart lets a worker that waits for the GPU finish its step, without waiting for it', async () => {
  const { client, job, worker } = stopJob();
  worker.onmessage({ data: { type: 'stopping', id: 1 } });
  client.restart();
  await expect(job).rejects.toBe('stopped');
  worker.onmessage({ data: { type: 'event', id: 1 } });
  expect(worker.terminate).not.toHaveBeenCalled();
  worker.onmessage({ data: { type: 'stopped', id: 1 } });
  expect(worker.terminate).toHaveBeenCalledOnce();
});
