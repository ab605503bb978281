import { CONTENDERS } from '../contenders/index.js';
import { startCeilings } from './ceilings.js';
import { measure } from './measure.js';
import type { RowResult, RowTask } from './protocol.js';
import { serve } from './serve.js';

/** The first argument with which the program starts itself as a worker. One entry point keeps a bundle to one file. */
export const WORKER_FLAG = '--worker';
export const CEILINGS_WORKER = 'ceilings';

export function runWorker(name: string): Promise<never> {
  if (name === CEILINGS_WORKER) return serve(startCeilings);
  return serve<RowTask, RowResult>(async (settings) => {
    const contender = CONTENDERS.find(({ id }) => id === name);
    if (!contender || !('load' in contender)) throw new Error(`there is no worker named '${name}'`);
    const library = await (await contender.load()).start(settings);
    return { identity: library.identity, perform: (task) => measure(library, task, settings) };
  });
}
