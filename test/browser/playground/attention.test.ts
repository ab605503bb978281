import { keep, tensor } from '@tensorloom/core';
import { loadModel, loadTokenizer } from '@tensorloom/models';
import { beforeEach, expect, test } from 'vitest';
import { freshDevice, LLAMA } from '../../../packages/models/test/checkpoints.js';
import { describePlayground, MARKUP } from './visit.js';

beforeEach(freshDevice);

const sum = (values) => values.reduce((total, value) => total + value);
const largestDifference = (a, b) => Math.max(...a.flat().map((value, i) => Math.abs(value - b.flat()[i])));

describePlayground((visit) => {
  test("shows each head's attention under its controls, alike on every backend", async () => {
    const visitor = await visit('attention');
    await visitor.fill({ Sentence: MARKUP });
    const { tokens, weights } = await visitor.heatMap();
    expect(tokens.join('')).toBe(MARKUP.replace(' ', '·'));
    expect(await visitor.view.textContent()).toContain('parameters are random');
    const expectReach = (rows, sees) => {
      expect(rows.map((row) => row.map((weight) => weight > 0))).toEqual(
        rows.map((row, q) => row.map((_, k) => sees(q, k))),
      );
      for (const row of rows) expect(sum(row)).toBeCloseTo(1, 2);
    };
    expectReach(weights, (query, key) => key <= query);

    for (const backend of ['webgpu', 'cpu']) {
      await visitor.field('Run on').selectOption(backend);
      expect(largestDifference((await visitor.heatMap()).weights, weights)).toBeLessThan(0.0011);
      expect(await visitor.view.textContent()).toMatch(new RegExp(`computed on ${backend}`, 'i'));
    }

    await visitor.field('Head 3').check();
    const third = (await visitor.heatMap()).weights;
    expect(largestDifference(third, weights)).toBeGreaterThan(0.05);
    await visitor.field('Layer').selectOption('2');
    expect(largestDifference((await visitor.heatMap()).weights, third)).toBeGreaterThan(0.05);
    await visitor.fill({ Window: 3 });
    expectReach((await visitor.heatMap()).weights, (query, key) => key <= query && query - key < 3);
    await visitor.fill({ Window: 0 });
    expect(await visitor.view.getByRole('alert').locator('p').textContent()).toContain('window is a whole number');
    expect((await visitor.heatMap()).tokens).toEqual(tokens);
    await visitor.field('Causal').uncheck();
    expectReach((await visitor.heatMap()).weights, () => true);
    expect(visitor.complaints).toEqual([]);
  });

  test("shows a loaded model's own attention", async () => {
    const visitor = await visit('chat');
    await visitor.dropModel(LLAMA);
    await visitor.goTo('Attention');
    await visitor.fill({ Sentence: 'The loom' });
    await visitor.heatMap();
    await visitor.field('Layer').selectOption('2');
    await visitor.heatMap();
    await visitor.field('Head 4').check();
    const { weights } = await visitor.heatMap();

    // The fourth head shares the second head of keys.
    const ids = tensor([(await loadTokenizer(LLAMA)).encode('The loom')], { dtype: 'int32' });
    const scores = [];
    const onAttention = ({ q, k, scale }) =>
      scores.push(keep(q.slice(0, 3).matmul(k.slice(0, 1).transpose()).mul(scale)));
    (await loadModel(LLAMA)).forward(ids, { onAttention });
    expect(weights).toHaveLength(ids.size);
    for (const [query, row] of weights.entries()) {
      const expected = await scores[1]
        .slice(query, [0, query + 1])
        .softmax()
        .data();
      for (const [key, weight] of row.entries()) expect(Math.abs(weight - (expected[key] ?? 0))).toBeLessThan(0.0006);
    }

    await visitor.fill({ Sentence: '語' });
    expect((await visitor.heatMap()).tokens.slice(-3)).toEqual(['語 1/3', '語 2/3', '語 3/3']);
    // The character comes first and is upright, so it is at the top of its label.
    const label = visitor.view.getByRole('columnheader').last().locator('bdi');
    const [character, number] = await label.evaluate(({ firstChild }) =>
      [0, 2].map((start) => {
        const range = new Range();
        range.setStart(firstChild, start);
        range.setEnd(firstChild, start + 1);
        return range.getBoundingClientRect().top;
      }),
    );
    expect(character).toBeLessThan(number);
  });

  test('keeps the labels and the weight in view, by keyboard too, and follows the direction of the text', async () => {
    const visitor = await visit('attention');
    const { page, view } = visitor;
    const readout = view.locator('.readout p');
    /** Whether it is in the window, with nothing over it. */
    const isInView = (locator) =>
      locator.evaluate((element) => {
        const { x, y, width, height } = element.getBoundingClientRect();
        return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
      });

    await page.setViewportSize({ width: 1280, height: 800 });
    await visitor.heatMap();
    for (const cell of [view.locator('tbody td').first(), view.locator('tbody td').last()]) {
      await cell.hover();
      expect(await readout.textContent()).toContain(`a weight of ${await cell.textContent()}`);
      expect(await isInView(readout)).toBe(true);
    }

    await page.mouse.move(0, 0);
    await page.setViewportSize({ width: 390, height: 700 });
    await visitor.fill({ Sentence: 'the weaver spins red silk and sells it all early' });
    const { weights } = await visitor.heatMap();
    await visitor.field('Head 1').press('Tab');
    for (const key of [...Array(47).fill('ArrowDown'), 'End', 'ArrowLeft']) await page.keyboard.press(key);
    expect(await readout.textContent()).toBe(`“y” gives “l” a weight of ${weights[47][46].toFixed(3)}`);
    const labels = [view.getByRole('rowheader').last(), view.getByRole('columnheader').nth(46)];
    for (const part of [readout, page.locator(':focus'), ...labels]) expect(await isInView(part)).toBe(true);

    await visitor.fill({ Sentence: 'שלום' });
    await page.reload();
    expect((await visitor.heatMap()).tokens).toEqual([...'שלום']);
    const [first, second] = await Promise.all([0, 1].map((n) => view.getByRole('columnheader').nth(n).boundingBox()));
    expect(first.x).toBeGreaterThan(second.x);
    await visitor.field('Head 1').press('Tab');
    await page.keyboard.press('ArrowLeft');
    expect(await readout.textContent()).toBe('“ש” gives “ל” a weight of 0.000');
  });
});
