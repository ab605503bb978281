import { webgpu } from '@tensorloom/backend-webgpu';
import { init, registerBackend } from '@tensorloom/core';
import { beforeAll, expect, test } from 'vitest';
import { blocksOf, canRun, needsWebGpu, PAGES } from './pages.js';
import { failureOf } from './programs.js';

// A program that registers several backends would pass without an adapter.
beforeAll(async () => {
  registerBackend(webgpu());
  await (await init()).dispose();
});

const programs = PAGES.flatMap((page) => blocksOf(page).programs);
for (const program of programs.filter((program) => canRun(program) && needsWebGpu(program))) {
  test(`${program.page}:${program.line} runs`, async () => expect(await failureOf(program)).toBe(''));
}
