import type { ScalarType } from '../../data/dtype.js';
import { range } from '../../data/shape.js';
import type { Device } from '../../device/device.js';
import type { Value } from '../../tensor/storage.js';
import { Tensor } from '../../tensor/tensor.js';
import { withTrace } from '../../tensor/tracing.js';
import { tensor } from '../from-host.js';

/** A model needs one or two. */
const MAX_TABLES = 16;

const tablesByDevice = /* @__PURE__ */ new WeakMap<Device, Map<string, Value>>();

/**
 * `[2, count]`: base^(-i/count) rounded to float32, and what the rounding took. A kernel's own `pow` has too few digits
 * for a number that is multiplied by a position. The device keeps its latest tables, which spares each call an upload.
 */
export function frequencyTable(device: Device, dtype: ScalarType, base: number, count: number): Tensor {
  const tables = tablesOf(device);
  const key = `${dtype} ${base} ${count}`;
  const known = tables.get(key);
  if (known) return new Tensor(known);

  const exact = range(count).map((pair) => base ** (-pair / count));
  const rows = [exact.map(Math.fround), exact.map((frequency) => frequency - Math.fround(frequency))];
  const table = withTrace(undefined, () => tensor(rows, { dtype, device }));
  tables.set(key, table.value);
  table.value.storage.retain().unlist();
  keepLatest(tables, MAX_TABLES);
  return table;
}

function tablesOf(device: Device): Map<string, Value> {
  const known = tablesByDevice.get(device);
  if (known) return known;
  const tables = new Map<string, Value>();
  tablesByDevice.set(device, tables);
  device.repairs.push(() => keepLatest(tables, 0));
  return tables;
}

function keepLatest(tables: Map<string, Value>, count: number): void {
  for (const [key, table] of tables) {
    if (tables.size <= count) return;
    tables.delete(key);
    table.storage.release();
  }
}
