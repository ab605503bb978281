import type { Library } from '../contenders/library.js';
import { inputArrays } from '../rows/inputs.js';
import { widthOf } from '../rows/workload.js';
import type { Outcome, RowResult, RowTask, Settings } from './protocol.js';
import { timeBatches } from './timing.js';

/** Times one row, and samples the output of the last timed call. After an error the process ends, so nothing is freed. */
export async function measure<T>(
  library: Library<T>,
  { workload, sample }: RowTask,
  settings: Settings,
): Promise<Outcome<RowResult>> {
  const { dtype, inputs, output, copies } = workload;
  if (!library.dtypes.includes(dtype)) return { status: 'unsupported', reason: `it has no ${dtype}` };
  const program = await library.prepare(workload);

  const originals: T[] = [];
  for (const [i, values] of inputArrays(workload).entries()) {
    const uploaded = await library.upload(values, inputs[i], dtype);
    originals.push(program.arrange ? await program.arrange(uploaded) : uploaded);
  }
  const sets = [originals];
  while (sets.length < copies) {
    const set: T[] = [];
    for (const original of originals) set.push(await library.duplicate(original));
    sets.push(set);
  }

  let turn = 0;
  let latest: T | undefined;
  const run = async (calls: number) => {
    for (let i = 0; i < calls; i++) {
      if (latest !== undefined) library.free(latest);
      const result = program.call(sets[turn++ % copies]);
      // Awaiting a plain value would add to the cost of a tiny op.
      latest = result instanceof Promise ? await result : result;
    }
    await library.finish();
  };
  const timing = await timeBatches(run, settings.batchMilliseconds);
  const counts = await library.count?.(run, workload);

  const result = program.restore ? await program.restore(latest as T) : (latest as T);
  const width = widthOf(output);
  const rows = await library.readRows(result, width, sample.rows);
  const values = sample.rows.map((_, i) => sample.columns.map((column) => rows[i * width + column]));

  for (const tensor of [result, ...sets.flat()]) library.free(tensor);
  program.dispose?.();
  await library.trim?.();
  return { status: 'done', result: { ...timing, values, counts } };
}
