// Files that a released version wrote must go on working. If this fails, mend the code and leave the files alone.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { cpu } from '@tensorloom/backend-cpu';
import { init, manualSeed, registerBackend, type Tensor } from '@tensorloom/core';
import { beforeAll, describe, expect, test } from 'vitest';
import { resumedLosses } from './resume.js';
import { startRun } from './run.js';

const fixtures = join(import.meta.dirname, 'fixtures');

beforeAll(async () => {
  registerBackend(cpu());
  await init();
});

/** Room for rounding in another order, and none for lost state. */
const near = (losses: number[]) => losses.map((loss) => expect.closeTo(loss, 3));

const contentsOf = (tensors: Map<string, Tensor>) =>
  Object.fromEntries([...tensors].map(([name, value]) => [name, [value.dtype, value.shape, value.dataSync()]]));

describe.each(readdirSync(fixtures))('a checkpoint of version %s', (version) => {
  const path = (name: string) => join(fixtures, version, name);
  const losses = JSON.parse(readFileSync(path('losses.json'), 'utf8'));

  test('opens whole, and training goes on as if unbroken', async () => {
    manualSeed(2);
    const run = startRun();
    const saved = contentsOf(await run.load(path('library.safetensors')));
    expect(contentsOf(run.state())).toMatchObject(saved);
    expect(await run.train(losses.library.length)).toEqual(near(losses.library));
  });

  test('has its float16 layer go on under a loss scale, which the next checkpoint holds', async () => {
    const run = startRun();
    await run.load(path('library.safetensors'));
    expect(await run.train(1)).toEqual(near(losses.library.slice(0, 1)));
    expect(run.state().get('adam.loss_scale')?.dataSync()[0]).toBeGreaterThan(1);
  });

  test('from the train command resumes with the recorded losses', async () => {
    expect(await resumedLosses(path('train.safetensors'), losses.train.length)).toEqual(near(losses.train));
  });
});
