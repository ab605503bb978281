// The recipe's four files, as the manual has them, with a tiny model in place of the one that it downloads.
import { cpSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { preview } from 'vite';
import { expect, onTestFinished, test } from 'vitest';
import { LLAMA } from '../../packages/models/test/checkpoints.js';
import { root, runQuietly } from '../../scripts/programs.js';
import { tool } from '../../scripts/workspace.js';
import { read, tokensOf } from '../manual/pages.js';
import { describeWithBrowser } from './pages.js';

const FILES = ['worker.js', 'index.html', 'main.js', 'vite.config.js'];

function writeProject(): string {
  const project = realpathSync(mkdtempSync(join(tmpdir(), 'tensorloom-recipe-')));
  onTestFinished(() => rmSync(project, { recursive: true }));
  symlinkSync(join(root, 'node_modules'), join(project, 'node_modules'), 'junction');
  writeFileSync(join(project, 'package.json'), '{ "type": "module" }');

  const recipe = read('docs/recipes/chat-in-a-page.md').replace(/const MODEL = .*/, "const MODEL = '/model';");
  const blocks = tokensOf(recipe).filter(({ type }) => type === 'fence');
  for (const [index, name] of FILES.entries()) writeFileSync(join(project, name), blocks[index].content);

  // The tiny model's own context is too short for the recipe's replies.
  cpSync(LLAMA, join(project, 'public/model'), { recursive: true });
  const config = { ...JSON.parse(readFileSync(join(LLAMA, 'config.json'), 'utf8')), max_position_embeddings: 2048 };
  writeFileSync(join(project, 'public/model/config.json'), JSON.stringify(config));
  return project;
}

describeWithBrowser((browser) => {
  test('the recipe for chat builds with Vite, and answers twice from its worker', async () => {
    const project = writeProject();
    await runQuietly('build with Vite', [...tool('vite'), 'build'], { cwd: project, env: { NODE_ENV: 'production' } });
    const server = await preview({ root: project, preview: { host: '127.0.0.1', port: 0 } });
    onTestFinished(() => server.close());
    const page = await browser().newPage();
    await page.goto(server.resolvedUrls.local[0]);

    for (const question of ['<b>Hello</b>', 'Go on']) {
      await page.fill('input', question);
      await page.click('button', { timeout: 0 });
    }
    await page.waitForSelector('button:enabled', { timeout: 0 });
    expect(await page.textContent('[name=state]')).toBe('Ready');
    expect(await page.textContent('[name=log]')).toMatch(/You: <b>Hello<\/b>\nModel: .+\n\nYou: Go on\nModel: .+/s);
    expect(await page.evaluate(() => crossOriginIsolated)).toBe(true);
  });
});
