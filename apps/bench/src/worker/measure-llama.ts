// Times what comes before a Llama's steady decoding.
import type { Decoder, Library } from '../contenders/library.js';
import type { LlamaWork } from '../rows/workload.js';
import { decode, decoderOf, measureDecoding, valuesOf } from './measure-decoding.js';
import type { RowResult, RowTask, Settings } from './protocol.js';
import { millisecondsOf, timeRuns, timingOf } from './timing.js';

async function timeFirstToken(decoder: Decoder, runs: number[][]): Promise<number> {
  const start = performance.now();
  const { tokens, arrivals } = await decode(decoder, 1, 0);
  runs.push(tokens);
  return arrivals[0] - start;
}

async function measureLoading<T>(library: Library<T>, task: RowTask, settings: Settings): Promise<RowResult> {
  let decoder: Decoder | undefined;
  const timing = await timeRuns(settings.batchMilliseconds, async () => {
    decoder?.dispose();
    // Otherwise it would find its buffers in the pool.
    await library.trim?.();
    const [milliseconds] = await millisecondsOf(async () => {
      decoder = await decoderOf(library, task);
      await library.finish();
    });
    return milliseconds;
  });
  return { ...timing, values: await valuesOf(decoder as Decoder, []) };
}

export async function measureLlama<T>(library: Library<T>, task: RowTask, settings: Settings): Promise<RowResult> {
  const { timed } = task.workload.operation as LlamaWork;
  if (timed === 'decoding') return measureDecoding(library, task, settings);
  if (timed === 'loading') return measureLoading(library, task, settings);
  const decoder = await decoderOf(library, task);
  const runs: number[][] = [];
  const cold = timingOf([await timeFirstToken(decoder, runs)]);
  const timing =
    timed === 'prompt' ? await timeRuns(settings.batchMilliseconds, () => timeFirstToken(decoder, runs)) : cold;
  return { ...timing, values: await valuesOf(decoder, runs) };
}
