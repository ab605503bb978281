import { cpu } from '@tensorloom/backend-cpu';
import { compile, init, manualSeed, rand, registerBackend, tensor, zeros } from '@tensorloom/core';
import { chooseToken, chooseTokens, tabulateDraws } from '@tensorloom/core/toolkit';
import { expect, test } from 'vitest';

registerBackend(cpu());
await init();

const valuesOf = (choice) => [...choice.dataSync()];

test.each([
  [
    [1, 3, 3, 2],
    [1, 1],
  ],
  [
    [-Infinity, -5],
    [1, 1],
  ],
  [
    [1, Number.NaN],
    [-1, 0],
  ],
  [
    [1, Infinity],
    [-1, 0],
  ],
  [
    [-Infinity, -Infinity],
    [-1, 0],
  ],
])('the greedy choice of %o is %o, and so is a draw from the smallest nucleus', (logits, expected) => {
  expect(valuesOf(chooseToken(tensor(logits)))).toEqual(expected);
  expect(valuesOf(chooseToken(tensor(logits), { temperature: 1, topP: 1e-60 }))).toEqual(expected);
});

test('a draw has the noise that rand gives for its seed', () => {
  for (const seed of [0, 1, 2 ** 40]) {
    const [id] = valuesOf(chooseToken(zeros([100]), { temperature: 1, nextSeed: () => seed }));
    expect([id]).toEqual(valuesOf(rand([100], { seed }).argMax()));
  }
});

test('without a seed, compiled draws follow manualSeed as eager ones do', () => {
  const draw = (logits) => chooseToken(logits, { temperature: 1, topP: 0.9 });
  const [eager, compiled] = [draw, compile(draw)].map((each) => {
    manualSeed(1);
    return Array.from({ length: 4 }, () => valuesOf(each(zeros([1000])))[0]);
  });
  expect(new Set(eager).size).toBe(4);
  expect(compiled).toEqual(eager);
});

test.each([
  [[2, 3], {}, /a vector of one or more logits, not \[2, 3\]/],
  [[0], {}, /not \[0\]/],
  [[3], { temperature: Number.NaN }, /temperature must be/],
  [[3], { topP: 0 }, /topP must be/],
  [[3], { nextSeed: 1 }, /nextSeed must be a function/],
  [[3], { temperature: 1, nextSeed: () => 0.5 }, /seed must be/],
])('logits of %j with %o are refused', (shape, options, message) => {
  expect(() => chooseToken(zeros(shape), options)).toThrow(message);
});

test('one trace of chooseTokens serves any table of draws', () => {
  let traces = 0;
  const choose = compile((logits, draws) => {
    traces++;
    return chooseTokens(logits, draws);
  });
  const logits = rand([2, 100], { seed: 0 });
  const drawn = { temperature: 2, nextSeed: () => 5 };
  for (const rows of [
    [{}, drawn],
    [{ ...drawn, topP: 0.3 }, {}],
  ]) {
    const alone = rows.flatMap((options, row) => valuesOf(chooseToken(logits.slice(row), options)));
    expect(valuesOf(choose(logits, tabulateDraws(rows)))).toEqual(alone);
  }
  expect(traces).toBe(1);
});

test('chooseTokens refuses what is not a batch with its table', () => {
  expect(() => chooseTokens(zeros([3]))).toThrow(/rows of one or more logits, not \[3\]/);
  expect(() => chooseTokens(zeros([2, 3]), tabulateDraws([{}]))).toThrow(/what tabulateDraws gives for 2 rows/);
  expect(() => tabulateDraws([{ topP: 2 }])).toThrow(/tabulateDraws: topP must be/);
  // A trace would freeze the seeds.
  expect(compile(() => tabulateDraws([{}]))).toThrow(/inside a compiled function/);
});
