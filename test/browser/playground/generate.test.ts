import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { keep, tensor } from '@tensorloom/core';
import { loadModel, loadTokenizer } from '@tensorloom/models';
import { beforeEach, expect, test } from 'vitest';
import { greedyExample } from '../../../apps/examples/test/cli.js';
import { editedCheckpoint, editJson, freshDevice, LLAMA, TINY } from '../../../packages/models/test/checkpoints.js';
import { filesOf, serveHub } from './hub.js';
import { describePlayground, MARKUP } from './visit.js';

beforeEach(freshDevice);

describePlayground((visit) => {
  const textOf = ({ view }) => view.locator('.text').textContent();

  async function useHub(visitor, hub, id = 'test/tiny') {
    await visitor.view.getByText('Hub and cache').click();
    await visitor.fill({ 'Hub or mirror': hub.url, 'Model on the hub': id });
  }

  /** Drags a real folder in from outside the browser. */
  async function drop(visitor, folder) {
    const { page, view } = visitor;
    const { x, y } = await view.getByText('Drop a model’s folder').boundingBox();
    const session = await page.context().newCDPSession(page);
    const data = { items: [], files: [folder], dragOperationsMask: 1 };
    for (const type of ['dragEnter', 'dragOver', 'drop']) {
      await session.send('Input.dispatchDragEvent', { type, x: x + 9, y: y + 9, data });
    }
    await view.getByPlaceholder(folder.split('/').at(-1)).waitFor();
    return visitor.outcomeOf('Load');
  }

  async function expectGreedyText(visitor) {
    const { prompt, count, text } = await greedyExample();
    await visitor.fill({ Prompt: prompt, 'Most tokens': count, Temperature: 0 });
    expect(await visitor.run('Generate')).toBe('Done.');
    expect(await textOf(visitor)).toBe(text);
    expect(await visitor.figure('Tokens')).toBe(String(count));
    expect(await visitor.figure('Tokens a second')).toMatch(/^[\d.,]+$/);
  }

  test("downloads a model with progress, writes PyTorch's text, and has it cached next time", async () => {
    const [visitor, hub] = [await visit('generate'), await serveHub(filesOf(TINY))];
    await useHub(visitor, hub, 'test/absent');
    expect(await visitor.run('Load')).toContain('The hub has no public model "test/absent"');

    hub.stalls = true;
    await visitor.fill({ 'Model on the hub': 'test/tiny' });
    await visitor.press('Load');
    await visitor.view.getByText('model.safetensors: 74.6 kB of 149 kB').waitFor();
    expect(await visitor.view.getByRole('progressbar').getAttribute('value')).toBe('0.5');
    await visitor.press('Stop');
    expect(await visitor.outcomeOf('Load')).toBe('Stopped.');
    hub.stalls = false;
    await visitor.fill({ 'Model on the hub': 'https://huggingface.co/test/tiny/tree/main' });
    await expectGreedyText(visitor);
    expect(await visitor.view.textContent()).not.toContain('would not keep');

    hub.sent = [];
    await visitor.page.reload();
    await useHub(visitor, hub);
    await expectGreedyText(visitor);
    expect(hub.sent).toEqual([]);
    await visitor.view.getByText('The cache holds 154 kB').waitFor();
    await visitor.press('Clear the cache');
    await visitor.view.getByText('The cache holds 0 bytes').waitFor();

    await visitor.inWorker(() => {
      Cache.prototype.put = () => Promise.reject(new DOMException('full', 'QuotaExceededError'));
    });
    await visitor.field('Weights').selectOption('float16');
    expect(await visitor.run('Load')).toBe('Loaded.');
    expect(await visitor.view.textContent()).toContain('would not keep the weights');
  });

  test('names the file that a dropped folder lacks, keeps its model, and names a prompt that is too long', async () => {
    const visitor = await visit('generate');
    const folder = await editedCheckpoint({}, null, LLAMA);
    rmSync(join(folder, 'model-00002-of-00003.safetensors'));
    expect(await drop(visitor, folder)).toBe('The given folder has no model-00002-of-00003.safetensors');
    expect(await drop(visitor, TINY)).toBe('Loaded.');
    rmSync(join(folder, 'model.safetensors.index.json'));
    expect(await drop(visitor, folder)).toBe('The given folder has no model.safetensors');
    expect(await visitor.view.textContent()).toContain('with a context of 48 tokens');
    await drop(visitor, TINY);
    await visitor.fill({ Prompt: '@'.repeat(48) });
    expect(await visitor.run('Generate')).toBe("The prompt has 48 tokens, and this model's context holds 48.");
    await visitor.fill({ Prompt: '@'.repeat(47), Temperature: 0 });
    expect(await visitor.run('Generate')).toBe('The model’s context is full.');
  });

  test('streams from a chosen folder until it is stopped, and keeps the prompt as text', async () => {
    const visitor = await visit('generate');
    const folder = await editedCheckpoint({ max_position_embeddings: 100_000 }, null, LLAMA);
    editJson(folder, 'generation_config.json', { eos_token_id: [] });
    await visitor.view.locator('[type=file]').setInputFiles(folder);
    await visitor.view.getByText('Loaded.').waitFor();
    await visitor.fill({ Prompt: MARKUP, 'Most tokens': 90_000 });
    await visitor.field('Send as a chat message').check();
    await visitor.press('Generate');
    await expect.poll(async () => Number(await visitor.figure('Tokens')), { timeout: 60_000 }).toBeGreaterThan(5);
    await visitor.press('Stop');
    expect(await visitor.outcomeOf('Generate')).toBe('Stopped.');
    expect(await textOf(visitor)).toMatch(new RegExp(`^${MARKUP}\n\n.`, 's'));
    expect(await visitor.page.locator('#made').count()).toBe(0);
    expect(visitor.complaints).toEqual([]);
  });

  test("shows a loaded model's own attention", async () => {
    const visitor = await visit('generate');
    await drop(visitor, LLAMA);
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
  });

  test('tells of a lost device, and then generates on a new one', async () => {
    const visitor = await visit('generate');
    await drop(visitor, TINY);
    // A prompt of one token needs the fewest shaders.
    await visitor.fill({ Prompt: 'T', 'Most tokens': 4, Temperature: 0 });
    expect(await visitor.run('Generate')).toBe('Done.');
    const onWasm = await textOf(visitor);
    await visitor.field('Run on').selectOption('webgpu');
    expect(await visitor.run('Load')).toBe('Loaded.');
    await visitor.inWorker(() => {
      const { createCommandEncoder } = GPUDevice.prototype;
      GPUDevice.prototype.createCommandEncoder = function (descriptor) {
        Object.assign(GPUDevice.prototype, { createCommandEncoder });
        this.destroy();
        return this.createCommandEncoder(descriptor);
      };
    });
    expect(await visitor.run('Generate')).toMatch(/lost/);
    await visitor.page.getByText('The WebGPU device was lost').first().waitFor();
    expect(await visitor.run('Generate')).toBe('Done.');
    expect(await textOf(visitor)).toBe(onWasm);
    expect(await visitor.figure('Backend')).toBe('WebGPU (software)');
  });
});
