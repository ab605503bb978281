import type { Jobs, ToWorker } from '../protocol.js';
import { attention } from './attention.js';
import { backends } from './backends.js';
import { benchmark } from './benchmark.js';
import { chat } from './chat.js';
import { conformance } from './conformance.js';
import { downloads } from './downloads.js';
import { explain } from './explain.js';
import { type Handler, tell } from './job.js';
import { load } from './load.js';
import { task } from './task.js';
import { resume, sample, train } from './train.js';

const handlers: { [Name in keyof Jobs]: Handler<Name> } = {
  backends,
  attention,
  load,
  downloads,
  chat,
  task,
  train,
  resume,
  sample,
  conformance,
  benchmark,
};

const running = new Map<number, AbortController>();

self.onmessage = async ({ data }: MessageEvent<ToWorker>) => {
  const { id } = data;
  if ('stop' in data) {
    running.get(id)?.abort();
    return tell({ type: 'stopping', id });
  }

  const controller = new AbortController();
  const { signal } = controller;
  running.set(id, controller);
  try {
    const emit = (event: unknown) => tell({ type: 'event', id, event });
    tell({ type: 'result', id, result: await handlers[data.job](data.request as never, { emit, signal }) });
  } catch (error) {
    if (signal.aborted && error === signal.reason) tell({ type: 'stopped', id });
    else tell({ type: 'failure', id, message: explain(error) });
  } finally {
    running.delete(id);
  }
};
