import type { Cell, Measured, Report } from '../src/report/report.js';
import { selectWorkloads } from '../src/rows/workloads.js';

export function measured(milliseconds: number, more: Partial<Measured> = {}): Measured {
  return { status: 'right', milliseconds, batches: [milliseconds], callsPerBatch: 1, figure: 1, error: 0, ...more };
}

/** A report of the first row that `filter` selects, on a card that copies 1,000 GB/s and dispatches in 10 µs. */
export function reportOf(filter: string, cells: Record<string, Cell>): Report {
  const identity = { version: '1.2.3', boundsChecks: true };
  return {
    suite: 'WebGPU',
    date: '2025-01-02T03:04:05.000Z',
    adapter: 'Card <A&B>',
    isSoftware: false,
    runtime: 'Node 20',
    settings: { batchMilliseconds: 1, boundsChecks: true },
    ceilings: { copy: { status: 'done', result: 1000 }, cachedDispatch: { status: 'done', result: 10 } },
    contenders: [
      { id: 'ours', title: 'Ours', role: 'ours', identity, seconds: 1 },
      { id: 'a', title: 'A', role: 'peer', identity, seconds: 1 },
      { id: 'b', title: 'B', role: 'peer', identity, seconds: 1 },
      { id: 'stick', title: 'Stick', role: 'yardstick', identity, seconds: 1 },
    ],
    rows: [{ workload: selectWorkloads([filter], false)[0], cells }],
  };
}
