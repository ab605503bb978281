import type { Library } from '../contenders/library.js';
import { meterBuffers } from './buffer-meter.js';
import { openCalls } from './calls.js';
import { measureDecoding } from './measure-decoding.js';
import { measureLlama } from './measure-llama.js';
import { measureTraining } from './measure-training.js';
import type { Outcome, RowResult, RowTask, Settings } from './protocol.js';
import { divide, timeBatches } from './timing.js';

async function measureCalls<T>(library: Library<T>, task: RowTask, settings: Settings): Promise<RowResult> {
  const { run, parts, close } = await openCalls(library, task);
  const timing = divide(await timeBatches(run, settings.batchMilliseconds), parts);
  const counts = await library.count?.(run, task.workload);
  return { ...timing, values: await close(), counts };
}

function measureOperation<T>(library: Library<T>, task: RowTask, settings: Settings): Promise<RowResult> {
  const { operation } = task.workload;
  if (operation.kind === 'decoding') return measureDecoding(library, task, settings);
  if (operation.kind === 'llama') return measureLlama(library, task, settings);
  if (operation.kind === 'training') return measureTraining(library, operation, settings);
  return measureCalls(library, task, settings);
}

/** Times one row. After an error the process ends, so nothing is freed. */
export async function measure<T>(library: Library<T>, task: RowTask, settings: Settings): Promise<Outcome<RowResult>> {
  const { dtype, memory, operation } = task.workload;
  const lack = library.dtypes.includes(dtype) ? library.lacks?.(task.workload) : dtype;
  if (lack) return { status: 'unsupported', reason: `it has no ${lack}` };
  // A Llama's row takes its own peak, before its outputs are checked.
  const peakOf = memory && operation.kind !== 'llama' && library.gpu ? meterBuffers(library.gpu) : undefined;
  const result = await measureOperation(library, task, settings);
  const peakBytes = result.peakBytes ?? peakOf?.();
  await library.trim?.();
  return { status: 'done', result: { ...result, peakBytes } };
}
