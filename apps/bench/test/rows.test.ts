import { expect, test } from 'vitest';
import { parseOptions } from '../src/options.js';
import { judge } from '../src/report/report.js';
import { expectedSample } from '../src/rows/check.js';
import { bytesOf } from '../src/rows/workload.js';
import { selectWorkloads, workloads } from '../src/rows/workloads.js';

test('an output is wrong if one sampled element is off, missing or not finite', () => {
  const [workload] = selectWorkloads(['4097³'], true);
  const expected = expectedSample(workload);
  const statusOf = (values: (number | null)[][]) =>
    judge(workload, { milliseconds: 1, batches: [1], callsPerBatch: 1, values }, expected, true).status;
  const changed = (value: number | null) =>
    expected.map((row, i) => row.map((x, j) => (i === 3 && j === 5 ? value : x)));
  expect(statusOf(expected.map((row) => row.map(Math.fround)))).toBe('right');
  expect(statusOf(changed(expected[3][5] + 0.01))).toBe('wrong');
  expect(statusOf(changed(null))).toBe('wrong');
  expect(statusOf(expected.slice(0, -1))).toBe('wrong');
});

test('every bandwidth row rotates through at least 512 MiB', () => {
  const rows = workloads(false).filter(({ metric }) => metric.unit === 'GB/s');
  expect(rows.length).toBeGreaterThan(0);
  for (const { copies, inputs, dtype } of rows) expect(copies * bytesOf(inputs, dtype)).toBeGreaterThanOrEqual(2 ** 29);
});

test.each([
  [['--filter', 'fft'], /no row's name holds 'fft'/],
  [['--contenders', 'jax,numpy'], /--contenders takes tensorloom, .*got 'numpy'/],
  [['--batch-ms', 'long'], /--batch-ms takes a number/],
  [['--fast'], /Unknown option '--fast'/],
])('%j is a clear error', (args, message) => {
  expect(() => parseOptions(args)).toThrow(message);
});
