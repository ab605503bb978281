import { expect, test } from 'vitest';
import { CONTENDERS } from '../src/contenders/index.js';
import { type Cell, ourFailures } from '../src/report/report.js';
import { evaluateTargets } from '../src/report/targets.js';
import { selectWorkloads } from '../src/rows/workloads.js';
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

test('the 4-bit GEMV is compared with our f16 one, which its filter brings along', () => {
  const [plain, packed] = selectWorkloads(['4-bit gemv'], false);
  const verdictWith = (cell: Cell) => {
    const rows = [
      { workload: plain, cells: { ours: cell, a: measured(100) } },
      { workload: packed, cells: { ours: measured(10) } },
    ];
    return evaluateTargets({ ...reportOf('gemv', {}), rows }).map(({ value, verdict }) => [value, verdict]);
  };
  expect(verdictWith(measured(25))).toEqual([[2.5, 'holds']]);
  expect(verdictWith(measured(19))).toEqual([[1.9, 'falls short']]);
  expect(verdictWith(measured(25, { status: 'wrong' }))).toEqual([[undefined, 'not measured']]);
});

test('decoding is judged against jax-js and TF.js, and by its counts', () => {
  const counts = { dispatches: 126, shadersCompiled: 0, copiesOnWrite: 2, grownBytes: 0 };
  const cells = { tensorloom: measured(1, { counts }), jax: measured(9), tfjs: measured(4), ort: measured(1.5) };
  const contenders = CONTENDERS.map((contender) => ({ ...contender, seconds: 1 }));
  expect(
    evaluateTargets({ ...reportOf('gpt-2', cells), contenders }).map(({ measured, verdict }) => [measured, verdict]),
  ).toEqual([
    ['4.00× TF.js', 'holds'],
    ['10.50 (126 a token)', 'falls short'],
    ['0', 'holds'],
    ['2', 'falls short'],
    ['0 bytes', 'holds'],
  ]);
});
