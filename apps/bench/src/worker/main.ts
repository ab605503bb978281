import { CONTENDERS, type Contender, WASM_CONTENDERS } from '../contenders/index.js';
import { startCeilings } from './ceilings.js';
import { measure } from './measure.js';
import { openRow } from './measure-turns.js';
import type { RowResult, RowTask, Settings } from './protocol.js';
import { openReadCeiling } from './read-ceiling.js';
import { inTurns, serve } from './serve.js';

/** The first argument with which the program starts itself as a worker. One entry point keeps a bundle to one file. */
export const WORKER_FLAG = '--worker';
export const CEILINGS_WORKER = 'ceilings';

async function startLibrary(contenders: readonly Contender[], name: string, settings: Settings) {
  const contender = contenders.find(({ id }) => id === name);
  if (!contender || !('load' in contender)) throw new Error(`there is no worker named '${name}'`);
  return (await contender.load()).start(settings);
}

function runWebGpuWorker(name: string): Promise<never> {
  if (name === CEILINGS_WORKER) return serve(startCeilings);
  const contender = CONTENDERS.find(({ id }) => id === name);
  return serve<RowTask, RowResult>(async (settings, tasks) => {
    if (contender && 'service' in contender) return (await contender.service()).start(settings, tasks);
    const library = await startLibrary(CONTENDERS, name, settings);
    return { identity: library.identity, perform: (task) => measure(library, task, settings) };
  });
}

function runWasmWorker(name: string): Promise<never> {
  if (name === CEILINGS_WORKER)
    return serve(async () => inTurns({ version: process.versions.v8, boundsChecks: true }, openReadCeiling));
  return serve(async (settings) => {
    const library = await startLibrary(WASM_CONTENDERS, name, settings);
    return inTurns(library.identity, (task: RowTask) => openRow(library, task, settings));
  });
}

export const runWorker = (suite: string, name: string) => (suite === 'Wasm' ? runWasmWorker : runWebGpuWorker)(name);
