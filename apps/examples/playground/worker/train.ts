import { setDefaultDevice } from '@tensorloom/core';
import { corpusOf } from '../../src/training/corpus.js';
import { Trainer } from '../../src/training/trainer.js';
import type { TrainingEvent } from '../protocol.js';
import { deviceOf } from './backends.js';
import { type Context, type Handler, listen } from './job.js';
import { fromShelf, shelve } from './shelf.js';

const SAMPLES = 3;
const SAMPLE_LENGTH = 120;

export const train: Handler<'train'> = async ({ backend, settings, text }, job) => {
  const { context } = settings;
  const corpus = corpusOf(text?.normalize());
  if (corpus.ids.length <= context) {
    throw new Error(`The text has ${corpus.ids.length} characters, and a context of ${context} needs ${context + 1}.`);
  }
  setDefaultDevice(await deviceOf(backend));
  const trainer = new Trainer(settings, corpus);
  // Now, so that its attention can be looked at while it learns, and after a stop.
  shelve('trained', { trainer, summary: { backend }, dispose: () => trainer.dispose() });
  await takeSteps(trainer, job);
};

export const resume: Handler<'resume'> = async (_, job) => {
  const { trainer, summary } = fromShelf('trained');
  setDefaultDevice(await deviceOf(summary.backend));
  await takeSteps(trainer, job);
};

export const sample: Handler<'sample'> = (_, job) => writeSample(fromShelf('trained').trainer, job);

async function takeSteps(trainer: Trainer, job: Context<TrainingEvent>): Promise<void> {
  const { steps } = trainer.settings;
  const sampleSteps = Array.from({ length: SAMPLES }, (_, part) => Math.ceil(((part + 1) * steps) / SAMPLES));
  for (let step = trainer.losses.length + 1; step <= steps; step++) {
    const start = performance.now();
    const loss = await takeStep(trainer);
    job.emit({ step, loss, seconds: (performance.now() - start) / 1000 });
    await listen(job.signal);
    if (sampleSteps.includes(step)) await writeSample(trainer, job);
  }
}

/** A model whose step has failed is of no more use. */
async function takeStep(trainer: Trainer): Promise<number> {
  try {
    const loss = await trainer.step();
    if (Number.isFinite(loss)) return loss;
    throw new Error(`Training diverged at step ${trainer.losses.length}. Start anew with a lower learning rate.`);
  } catch (error) {
    shelve('trained', undefined);
    throw error;
  }
}

async function writeSample(trainer: Trainer, { emit, signal }: Context<TrainingEvent>): Promise<void> {
  let sample = '';
  for await (const character of trainer.sample(SAMPLE_LENGTH)) {
    sample += character;
    emit({ step: trainer.losses.length, sample });
    await listen(signal);
  }
}
