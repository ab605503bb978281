import type { Decoder, Library } from '../contenders/library.js';
import type { Decoding, DType } from '../rows/workload.js';
import type { RowResult, Settings } from './protocol.js';
import { BATCHES, median, WARM_UP_BATCH_LENGTHS } from './timing.js';

const WARM_UP_TOKENS = 4;
/** A run that has lasted this many batches' worth of time ends early, though not before `FEWEST_TOKENS`. */
const LONGEST_RUN = 80;
const FEWEST_TOKENS = 16;
/** No further run starts after this many batches' worth of time. */
const LATEST_START = 50;

interface Run {
  readonly tokens: number[];
  /** When each token reached the host. */
  readonly arrivals: number[];
}

async function decode(decoder: Decoder, fewestTokens: number, milliseconds: number): Promise<Run> {
  const run: Run = { tokens: [], arrivals: [] };
  for await (const token of decoder.decode()) {
    const now = performance.now();
    run.tokens.push(token);
    run.arrivals.push(now);
    if (run.tokens.length >= fewestTokens && now - run.arrivals[0] >= milliseconds) break;
  }
  return run;
}

export async function decoderOf<T>(library: Library<T>, decoding: Decoding, dtype: DType): Promise<Decoder> {
  if (!library.loadDecoder) throw new Error('this contender does not decode');
  return library.loadDecoder(decoding, dtype);
}

/** A short run, which traces and compiles, and then further runs for this long. */
export async function warmUpDecoder(decoder: Decoder, milliseconds: number): Promise<void> {
  await decode(decoder, WARM_UP_TOKENS, 0);
  const end = performance.now() + milliseconds;
  while (performance.now() < end) await decode(decoder, 1, end - performance.now());
}

/**
 * From the second token, which leaves out the prompt and any tracing, to the last but one, since the last is early by
 * having no next step to queue.
 */
export function millisecondsPerToken(arrivals: readonly number[]): number {
  const steady = arrivals.slice(1, -1);
  return (steady[steady.length - 1] - steady[0]) / (steady.length - 1);
}

/** The values are the tokens of every timed run. */
export async function measureDecoding<T>(
  library: Library<T>,
  decoding: Decoding,
  dtype: DType,
  { batchMilliseconds }: Settings,
): Promise<RowResult> {
  const decoder = await decoderOf(library, decoding, dtype);
  const counts = await decoder.count?.();
  await warmUpDecoder(decoder, WARM_UP_BATCH_LENGTHS * batchMilliseconds);

  const deadline = performance.now() + LATEST_START * batchMilliseconds;
  const runs: Run[] = [];
  do runs.push(await decode(decoder, FEWEST_TOKENS, LONGEST_RUN * batchMilliseconds));
  while (runs.length < BATCHES && performance.now() < deadline);
  await library.finish();
  decoder.dispose();

  const batches = runs.map(({ arrivals }) => millisecondsPerToken(arrivals));
  const fewest = Math.min(...runs.map(({ tokens }) => tokens.length));
  return {
    milliseconds: median(batches),
    batches,
    callsPerBatch: fewest,
    values: runs.map(({ tokens }) => tokens),
    counts,
    stoppedAfter: fewest < decoding.tokens ? fewest : undefined,
  };
}
