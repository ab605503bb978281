import { formatReports, runConformance } from '@tensorloom/conformance';
import { listBackends } from '@tensorloom/core';
import { expect, it } from 'vitest';
import { wrapped } from './wrap.js';

const never = () => new Promise(() => {});

it.each([
  ['cannot start: the backend that start() gave lacks supports()', wrapped(() => ({ supports: undefined }))],
  ['lacks info.adapter', wrapped(({ info }) => ({ info: { ...info, adapter: undefined } }))],
  ['lacks allocate(), free()', { ...wrapped(() => ({})), start: () => undefined }],
  ['cannot start: the backend did not answer within 0.5 s', { ...wrapped(() => ({})), start: never }],
])('reports "%s"', async (message, plugin) => {
  const report = await runConformance(plugin, { filter: 'create/eye/int32', timeout: 500 });
  expect(report).toMatchObject({ passed: 0, failed: 1, error: expect.stringContaining(message) });
  expect(listBackends()).toEqual([]);
  expect(() => formatReports(report)).toThrow(/takes a list of reports/);
});
