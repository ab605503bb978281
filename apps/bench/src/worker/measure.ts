import type { Library, Program } from '../contenders/library.js';
import { inputArrays } from '../rows/inputs.js';
import { type Workload, widthOf } from '../rows/workload.js';
import { measureDecoding } from './measure-decoding.js';
import type { Outcome, RowResult, RowTask, Settings } from './protocol.js';
import { divide, timeBatches } from './timing.js';

async function uploadCopies<T>(library: Library<T>, program: Program<T>, workload: Workload): Promise<T[][]> {
  const originals: T[] = [];
  for (const [i, values] of inputArrays(workload).entries()) {
    const uploaded = await library.upload(values, workload.inputs[i], workload.dtype);
    originals.push(program.arrange ? await program.arrange(uploaded, i) : uploaded);
  }
  const sets = [originals];
  while (sets.length < workload.copies) {
    const set: T[] = [];
    for (const original of originals) set.push(await library.duplicate(original));
    sets.push(set);
  }
  return sets;
}

/** Samples the output of the last timed call. */
async function measureCalls<T>(
  library: Library<T>,
  { workload, sample }: RowTask,
  settings: Settings,
): Promise<RowResult> {
  const program = await library.prepare(workload);
  const sets = program.sweeps ? [[]] : await uploadCopies(library, program, workload);

  let turn = 0;
  let latest: T | undefined;
  const run = async (calls: number) => {
    for (let i = 0; i < calls; i++) {
      if (latest !== undefined) library.free(latest);
      const result = program.call(sets[turn++ % sets.length]);
      // Awaiting a plain value would add to the cost of a tiny op.
      latest = result instanceof Promise ? await result : result;
    }
    await library.finish();
  };
  const timing = divide(await timeBatches(run, settings.batchMilliseconds), program.sweeps ? workload.copies : 1);
  const counts = await library.count?.(run, workload);

  const result = program.restore ? await program.restore(latest as T) : (latest as T);
  const width = widthOf(workload.output);
  const rows = await library.readRows(result, width, sample.rows);
  const values = sample.rows.map((_, i) => sample.columns.map((column) => rows[i * width + column]));

  for (const tensor of [result, ...sets.flat()]) library.free(tensor);
  program.dispose?.();
  return { ...timing, values, counts };
}

/** Times one row. After an error the process ends, so nothing is freed. */
export async function measure<T>(library: Library<T>, task: RowTask, settings: Settings): Promise<Outcome<RowResult>> {
  const { dtype, operation } = task.workload;
  const lack = library.dtypes.includes(dtype) ? library.lacks?.(task.workload) : dtype;
  if (lack) return { status: 'unsupported', reason: `it has no ${lack}` };
  const result =
    operation.kind === 'decoding'
      ? await measureDecoding(library, operation, dtype, settings)
      : await measureCalls(library, task, settings);
  await library.trim?.();
  return { status: 'done', result };
}
