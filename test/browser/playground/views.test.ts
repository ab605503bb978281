import { expect, test } from 'vitest';
import { describePlayground, MARKUP } from './visit.js';

const sum = (values) => values.reduce((total, value) => total + value);
const largestDifference = (a, b) => Math.max(...a.flat().map((value, i) => Math.abs(value - b.flat()[i])));

describePlayground((visit) => {
  const cardOf = ({ page }, name) => page.getByRole('article', { name, exact: true }).textContent();

  test('lists the backends, with their adapters and features', async () => {
    const visitor = await visit('backends');
    expect(await cardOf(visitor, 'WebGPU')).toMatch(/ready.*swiftshader \(software\).*timestamp-query/);
    expect(await cardOf(visitor, 'CPU')).toMatch(/ready.*float64/);
    const cores = await visitor.page.evaluate(() => navigator.hardwareConcurrency);
    expect(await cardOf(visitor, 'Wasm')).toContain(cores > 1 ? `on ${cores} threads` : 'on one thread');
    expect(await visitor.field('Run on').inputValue()).toBe('wasm');
    expect(visitor.complaints).toEqual([]);
  });

  test('says why WebGPU is missing, and does not offer it', async () => {
    const visitor = await visit('backends', { prelude: 'delete WorkerNavigator.prototype.gpu' });
    expect(await cardOf(visitor, 'WebGPU')).toMatch(/unavailable.*navigator.gpu is missing/);
    expect(await visitor.page.getByRole('option', { name: 'WebGPU (unavailable)' }).isDisabled()).toBe(true);
    await visitor.goTo('Conformance');
    expect(await visitor.field('WebGPU').isDisabled()).toBe(true);
    expect(await visitor.field('Wasm').isChecked()).toBe(true);
  });

  test('says so if its worker fails', async () => {
    const { page } = await visit('backends', { prelude: "throw new Error('planted')" });
    expect(await page.getByRole('alert').locator('p').textContent()).toMatch(/worker failed.*planted/);
  });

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
    await visitor.field('Causal').uncheck();
    expectReach((await visitor.heatMap()).weights, () => true);
    expect(visitor.complaints).toEqual([]);
  });

  test('trains, draws the loss, and shows the attention that was learned', async () => {
    const visitor = await visit('train');
    await visitor.fill({ 'Text to learn': 'short' });
    expect(await visitor.run('Train')).toBe('The text has 5 characters, and a context of 32 needs 33.');
    await visitor.fill({
      'Text to learn': MARKUP.repeat(20),
      Steps: 60,
      Width: 32,
      Context: 16,
      'Learning rate': 1e30,
    });
    expect(await visitor.run('Train')).toMatch(/^Training diverged at step/);
    await visitor.fill({ 'Learning rate': 0.01 });
    expect(await visitor.run('Train')).toBe('Done.');

    const curve = await visitor.view.getByRole('img').getAttribute('aria-label');
    const [, first, last] = /from (\S+) to (\S+) in 60 steps/.exec(curve).map(Number);
    expect(first).toBeGreaterThan(2);
    expect(last).toBeLessThan(0.2);
    expect((await visitor.view.locator('polyline').getAttribute('points')).split(' ')).toHaveLength(60);
    expect(await visitor.view.locator('.samples p').last().textContent()).toContain(MARKUP.repeat(3));
    expect(await visitor.page.locator('#made').count()).toBe(0);

    await visitor.goTo('Attention');
    await visitor.fill({ Sentence: 'Maze' });
    expect((await visitor.heatMap()).tokens).toEqual(['m', 'a', 'e']);
    expect(await visitor.view.textContent()).toMatch(/60 of 60 steps.*never had them: z/);
    expect(visitor.complaints).toEqual([]);
  });

  test('answers while a backend that never waits is training, and stops it', async () => {
    const visitor = await visit('train');
    await visitor.fill({ Steps: 20_000 });
    await visitor.press('Train');
    await visitor.view.getByRole('img', { name: /from/ }).waitFor();
    await visitor.goTo('Attention');
    expect((await visitor.heatMap()).tokens).toHaveLength(26);
    await visitor.page.getByLabel('Work in progress').getByRole('button', { name: 'Stop' }).click();
    await visitor.goTo('Train');
    expect(await visitor.outcomeOf('Train')).toBe('Stopped.');
    const steps = Number.parseInt(await visitor.figure('Step'), 10);
    expect(steps).toBeLessThan(20_000);
    const points = await visitor.view.locator('polyline').getAttribute('points');
    expect(points.split(' ')).toHaveLength(Math.ceil(steps / 50));
  });

  test('can stop in the middle of a step that would take minutes, and works on', async () => {
    const visitor = await visit('train');
    await visitor.field('Run on').selectOption('cpu');
    await visitor.fill({ Width: 256, Context: 512 });
    await visitor.press('Train');
    const link = visitor.view.getByRole('link', { name: 'See its attention' });
    await link.waitFor();
    await visitor.press('Stop');
    await visitor.press('Stop now');
    expect(await visitor.outcomeOf('Train')).toBe('Stopped.');
    expect(await link.count()).toBe(0);
    await visitor.goTo('Attention');
    await visitor.fill({ Sentence: 'a\u200db' });
    expect((await visitor.heatMap()).tokens).toEqual(['a', 'U+200D', 'b']);
  });

  test('measures each backend, names a software adapter, and exports the figures', async () => {
    const visitor = await visit('benchmark');
    expect(await visitor.run('Run the benchmark')).toBe('Done.');
    expect(await visitor.view.getByRole('columnheader').allTextContents()).toEqual([
      'Work',
      'WebGPU (software)',
      'Wasm',
      'CPU',
    ]);
    expect(await visitor.view.getByRole('cell', { name: /^[\d.,]+ G(FLOP|B)\/s/ }).count()).toBe(12);
    const { measurements, backends } = await visitor.exported();
    expect(backends[0]).toMatchObject({ name: 'webgpu', isSoftwareGpu: true });
    expect(measurements).toHaveLength(12);
    const [{ size, milliseconds, rate }] = measurements;
    expect(rate * milliseconds * 1e6).toBeCloseTo(2 * Number.parseInt(size, 10) ** 3, 0);
    expect(visitor.complaints).toEqual([]);
  });

  test('every view fits a phone, and labels its controls', async () => {
    const visitor = await visit('attention');
    await visitor.page.setViewportSize({ width: 320, height: 640 });
    await visitor.fill({ Sentence: 'a long sentence '.repeat(9) });
    expect((await visitor.heatMap()).tokens).toHaveLength(48);
    for (const name of ['Attention', 'Generate', 'Train', 'Conformance', 'Benchmark', 'Backends']) {
      await visitor.goTo(name);
      expect(await visitor.page.evaluate(() => document.documentElement.scrollWidth), name).toBe(320);
    }
    const unlabelled = await visitor.page
      .locator(':is(input, select, textarea):not([hidden])')
      .evaluateAll((controls) =>
        controls.filter(({ labels }) => labels.length === 0).map(({ outerHTML }) => outerHTML),
      );
    expect(unlabelled).toEqual([]);
  });
});
