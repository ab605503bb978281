import { resolve } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { Command, Option } from '@commander-js/extra-typings';
import { scope, setDefaultDevice } from '@tensorloom/core';
import { globalNorm } from '@tensorloom/nn';
import { startDevice } from '../devices.js';
import { CommandError, UsageError } from '../errors.js';
import { nonEmpty } from '../flag-values.js';
import { endsPart } from '../terminal.js';
import { readText } from '../text-file.js';
import { type Checkpoint, createCheckpoint, digestOf, loadCheckpoint, saveCheckpoint } from '../training/checkpoint.js';
import { corpusOf } from '../training/corpus.js';
import { lossReport, StepBar } from '../training/display.js';
import { catchInterruption, reportInterruption } from '../training/interruption.js';
import { SETTING_NAMES, SETTING_PARSERS, USUAL_SETTINGS } from '../training/settings.js';
import { type Settings, Trainer } from '../training/trainer.js';

const SAMPLES = 3;
const SAMPLE_LENGTH = 140;
const SAVE_EVERY_MS = 60_000;

/** It has no default of its own, as a resumed run takes its checkpoint's. */
function settingFlag<Name extends keyof Settings>(name: Name, help: string) {
  return new Option(`--${name} <n>` as const, `${help} (default: ${USUAL_SETTINGS[name]})`).argParser(
    SETTING_PARSERS[name],
  );
}

export const trainCommand = new Command('train')
  .description('Train a small GPT to write a text, character by character. Ctrl-C saves a checkpoint and stops.')
  .option('--text <file>', 'What to learn, in UTF-8 (default: a built-in text)', nonEmpty)
  .option('--checkpoint <file>', 'A new file to save to (default: the resumed one, or char-gpt.safetensors)', nonEmpty)
  .option('--resume <file>', 'A checkpoint to go on from, with its text and settings', nonEmpty)
  .addOption(settingFlag('steps', 'The step at which to end'))
  .addOption(settingFlag('batch', 'Stretches of text in a step'))
  .addOption(settingFlag('context', 'Characters in a stretch'))
  .addOption(settingFlag('layers', 'Transformer blocks'))
  .addOption(settingFlag('width', 'Features of a character'))
  .addOption(settingFlag('dropout', 'The chance of dropping a feature'))
  .addOption(settingFlag('lr', 'The learning rate at its highest'))
  .addOption(settingFlag('seed', 'Decides the first weights, the batches and the samples'))
  .option('--backend <name>', 'Where to train (default: the best backend that starts)', nonEmpty)
  .action(async ({ text: textFlag, checkpoint, resume, backend, ...given }) => {
    const device = await startDevice(backend);
    setDefaultDevice(device);
    const saved = resume === undefined ? undefined : await loadCheckpoint(resume);
    const textPath = textFlag ?? saved?.textPath;
    const trainer = await prepare(settingsOf(given, saved), textPath, saved);

    const interruption = catchInterruption();
    const save = (path: string) => saveCheckpoint(path, trainer, textPath && resolve(textPath));
    // A file that cannot be written is told now, and not after the work.
    const isInPlace = resume !== undefined && resolve(checkpoint ?? resume) === resolve(resume);
    const path = isInPlace ? await save(resume).then(() => resume) : await createCheckpoint(checkpoint, save);

    const { model, corpus, losses } = trainer;
    const size = [...model.parameters().values()].reduce((total, parameter) => total + parameter.size, 0);
    console.log(
      `Text:   ${textPath ?? 'built in'}, ${corpus.ids.length} characters of ${corpus.alphabet.length} kinds`,
    );
    console.log(`Model:  ${size} parameters, on ${device.name} (${device.info.adapter})`);
    console.log(`Saving: ${path}${saved ? `, going on from step ${losses.length}` : ''}`);
    await train(trainer, interruption, () => save(path));

    if (losses.length > 0) console.log(`\n${lossReport(losses)}`);
    console.log(`\nSaved step ${losses.length} to ${path}`);
    if (interruption.aborted) reportInterruption(interruption, 'train', path);
  });

/** A resumed run keeps its settings, but for the step at which it ends. */
function settingsOf(given: Partial<Settings>, saved: Checkpoint | undefined): Settings {
  const settings = { ...(saved?.settings ?? USUAL_SETTINGS) };
  for (const name of SETTING_NAMES) {
    const value = given[name] ?? settings[name];
    if (saved && name !== 'steps' && value !== settings[name]) {
      throw new UsageError(`--${name} cannot change in a resumed run; the checkpoint has ${settings[name]}.`);
    }
    settings[name] = value;
  }
  return settings;
}

async function prepare(
  settings: Settings,
  textPath: string | undefined,
  saved: Checkpoint | undefined,
): Promise<Trainer> {
  const corpus = corpusOf(textPath === undefined ? undefined : await readText(textPath));
  const name = textPath ?? 'The built-in text';
  if (saved && digestOf(corpus.text) !== saved.textDigest) {
    throw new CommandError(`${name} is not the text that the checkpoint was trained on.`);
  }
  const { context, steps } = settings;
  if (corpus.ids.length <= context) {
    throw new CommandError(
      `${name} has ${corpus.ids.length} characters, and --context ${context} needs ${context + 1}.`,
    );
  }
  const trainer = new Trainer(settings, corpus);
  await saved?.restore(trainer);
  if (trainer.losses.length >= steps) {
    throw new CommandError(`The checkpoint has taken ${trainer.losses.length} steps. To go on, give a larger --steps.`);
  }
  return trainer;
}

/** Trains to the last step or to an interruption, and saves. */
async function train(trainer: Trainer, interruption: AbortSignal, save: () => Promise<void>): Promise<void> {
  const { losses, settings, model } = trainer;
  const diverged = () =>
    new CommandError(`Training diverged at step ${losses.length}, which was not saved. Start anew with a lower --lr.`);
  const saveIfFinite = async () => {
    const norm = scope(() => globalNorm(model.parameters()));
    if (!Number.isFinite(await norm.item().finally(() => norm.dispose()))) throw diverged();
    await save();
  };

  const bar = new StepBar(process.stderr, settings.steps);
  let secondsPerStep = 0;
  let savedAt = performance.now();
  try {
    for (let taken = 0; losses.length < settings.steps && !interruption.aborted; taken++) {
      const start = performance.now();
      const loss = await trainer.step();
      if (!Number.isFinite(loss)) throw diverged();
      // The first step pays for compiling, so the mean starts anew at the second.
      secondsPerStep += ((performance.now() - start) / 1000 - secondsPerStep) / Math.max(1, taken);
      bar.update(losses.length, loss, secondsPerStep);
      if (performance.now() - savedAt > SAVE_EVERY_MS) {
        await saveIfFinite();
        savedAt = performance.now();
      }
      if (endsPart(losses.length, settings.steps, SAMPLES)) {
        bar.clear();
        await printSample(trainer, interruption);
      }
      // On the CPU a step never waits, and Node hears a signal only between tasks.
      await setImmediate();
    }
  } finally {
    bar.clear();
  }
  await saveIfFinite();
}

async function printSample(trainer: Trainer, interruption: AbortSignal): Promise<void> {
  let sample = '';
  for await (const character of trainer.sample(SAMPLE_LENGTH)) {
    sample += character;
    await setImmediate();
    if (interruption.aborted) return;
  }
  console.log(`\nSample after step ${trainer.losses.length}:\n${sample.replace(/^/gm, '  | ')}`);
}
