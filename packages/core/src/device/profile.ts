import type { KernelTiming } from './interface.js';

/** The time that one kernel took over all its runs. */
export interface KernelTotal {
  readonly name: string;
  readonly calls: number;
  readonly milliseconds: number;
}

/** What `device.profile` measured. */
export class Profile<Result = unknown> {
  /** What the profiled function returned. */
  readonly result: Result;
  /** Every run of a kernel, in order. */
  readonly timeline: readonly KernelTiming[];
  /** Totals by kernel, the slowest first. */
  readonly kernels: readonly KernelTotal[];
  /** The time spent inside kernels. */
  readonly milliseconds: number;

  constructor(result: Result, timeline: readonly KernelTiming[]) {
    const totals = new Map<string, KernelTotal>();
    for (const { name, duration } of timeline) {
      const { calls = 0, milliseconds = 0 } = totals.get(name) ?? {};
      totals.set(name, { name, calls: calls + 1, milliseconds: milliseconds + duration });
    }
    this.result = result;
    this.timeline = timeline;
    this.kernels = [...totals.values()].sort((a, b) => b.milliseconds - a.milliseconds);
    this.milliseconds = timeline.reduce((total, { duration }) => total + duration, 0);
  }

  /** A table of the totals. */
  toString(): string {
    const row = (milliseconds: number, calls: number, name: string) =>
      `${milliseconds.toFixed(3).padStart(10)} ms ${String(calls).padStart(6)} ×  ${name}`;
    const rows = this.kernels.map(({ milliseconds, calls, name }) => row(milliseconds, calls, name));
    return [...rows, row(this.milliseconds, this.timeline.length, 'in all')].join('\n');
  }

  /** The timeline as JSON that Perfetto and `chrome://tracing` open. */
  toChromeTrace(): string {
    const traceEvents = this.timeline.map(({ name, start, duration }) => ({
      name,
      ph: 'X',
      ts: start * 1000,
      dur: duration * 1000,
      pid: 1,
      tid: 1,
    }));
    return JSON.stringify({ traceEvents });
  }
}
