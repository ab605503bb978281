import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { LLAMA } from '../../packages/models/test/checkpoints.js';
import { describeInChromium } from './pages.js';

describeInChromium('chat-page.js', (open) => {
  test('a bundle holds a reply to a schema', async () => {
    const { page, complaints } = await open();
    const files = Object.fromEntries(readdirSync(LLAMA).map((file) => [file, [...readFileSync(join(LLAMA, file))]]));
    const jsonSchema = { type: 'object', properties: { weave: { const: 'sergé' } }, required: ['weave'] };
    const { text, finishReason } = await page.evaluate((args) => reply(...args), [files, { jsonSchema }]);
    expect([JSON.parse(text), finishReason, complaints]).toEqual([{ weave: 'sergé' }, 'stop', []]);
  });
});
