import { expect, test } from 'vitest';
import { type Cell, ourFailures } from '../src/report/report.js';
import { evaluateTargets } from '../src/report/targets.js';
import { measured, reportOf } from './reports.js';

const verdicts = (filter: string, cells: Record<string, Cell>) =>
  evaluateTargets(reportOf(filter, cells)).map(({ value, verdict }) => [value, verdict]);

test('a lead is over the fastest peer, and the yardstick is no peer', () => {
  const others = { a: measured(30), b: measured(16), stick: measured(1) };
  expect(verdicts('4096³ f32', { ours: measured(10), ...others })).toEqual([[1.6, 'holds']]);
  expect(verdicts('4096³ f16', { ours: measured(10), ...others })).toEqual([[1.6, 'falls short']]);
  expect(verdicts('4097³', { ours: measured(16), ...others })).toEqual([[1, 'falls short']]);
});

test('a wrong or hung peer is never the best', () => {
  const cells = { ours: measured(10), a: measured(1, { status: 'wrong' }) };
  expect(verdicts('4097³', { ...cells, b: measured(20) })).toEqual([[2, 'holds']]);
  expect(verdicts('4097³', { ...cells, b: { status: 'hung', reason: '' } })).toEqual([[undefined, 'not measured']]);
  expect(ourFailures(reportOf('4097³', cells))).toEqual([]);
});

test('our wrong answer meets no target and fails the run', () => {
  const cells = { ours: measured(1, { status: 'wrong' }), a: measured(100) };
  expect(verdicts('4097³', cells)).toEqual([[undefined, 'falls short']]);
  expect(ourFailures(reportOf('4097³', cells))).toHaveLength(1);
});

test('ceilings and counts decide the other targets', () => {
  const counts = { dispatches: 2, newObjects: 3 };
  expect(verdicts('chain', { ours: measured(1, { figure: 950, counts }) })).toEqual([
    [0.95, 'holds'],
    [2, 'falls short'],
  ]);
  expect(verdicts('softmax', { ours: measured(1, { figure: 590 }) })).toEqual([[0.59, 'falls short']]);
  expect(verdicts('replayed', { ours: measured(1, { counts: { ...counts, timesBare: 1.2 } }) })).toEqual([
    [1.2, 'holds'],
    [3, 'falls short'],
  ]);
});
