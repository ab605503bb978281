import { setDefaultDevice } from '@tensorloom/core';
import { corpusOf } from '../../src/training/corpus.js';
import { Trainer } from '../../src/training/trainer.js';
import { deviceOf } from './backends.js';
import { type Handler, listen } from './job.js';
import { shelve } from './shelf.js';

const SAMPLES = 3;
const SAMPLE_LENGTH = 120;

export const train: Handler<'train'> = async ({ backend, settings, text }, { emit, signal }) => {
  const { steps, context } = settings;
  const corpus = corpusOf(text?.normalize());
  if (corpus.ids.length <= context) {
    throw new Error(`The text has ${corpus.ids.length} characters, and a context of ${context} needs ${context + 1}.`);
  }
  setDefaultDevice(await deviceOf(backend));
  const trainer = new Trainer(settings, corpus);
  // Now, so that its attention can be looked at while it learns, and after a stop.
  shelve('trained', { trainer, summary: { backend }, dispose: () => trainer.dispose() });

  const sampleSteps = Array.from({ length: SAMPLES }, (_, part) => Math.ceil(((part + 1) * steps) / SAMPLES));
  for (let step = 1; step <= steps; step++) {
    const start = performance.now();
    const loss = await trainer.step();
    if (!Number.isFinite(loss)) {
      shelve('trained', undefined);
      throw new Error(`Training diverged at step ${step}. Start anew with a lower learning rate.`);
    }
    emit({ step, loss, seconds: (performance.now() - start) / 1000 });
    await listen(signal);
    if (!sampleSteps.includes(step)) continue;

    let sample = '';
    for await (const character of trainer.sample(SAMPLE_LENGTH)) {
      sample += character;
      emit({ step, sample });
      await listen(signal);
    }
  }
};
