import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { loadSafetensors, saveSafetensors } from '@tensorloom/io';
import { expect, onTestFinished } from 'vitest';

const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));

export const TINY = join(import.meta.dirname, 'fixtures/tiny-gpt2');
export const tiny = readJson(`${TINY}.expected.json`);
export const published = readJson(join(import.meta.dirname, 'fixtures/gpt2.expected.json'));

/** A copy of the tiny checkpoint with other settings, and with its Map of weights passed through `edit`. */
export async function editedCheckpoint(settings, edit) {
  const folder = mkdtempSync(join(tmpdir(), 'tensorloom-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  cpSync(TINY, folder, { recursive: true });
  writeFileSync(join(folder, 'config.json'), JSON.stringify({ ...readJson(join(TINY, 'config.json')), ...settings }));
  if (edit) {
    const { tensors } = await loadSafetensors(join(TINY, 'model.safetensors'));
    await saveSafetensors(edit(tensors), join(folder, 'model.safetensors'));
  }
  return folder;
}

export async function collect(tokens) {
  const ids = [];
  for await (const id of tokens) ids.push(id);
  return ids;
}

/** Gives the largest error. A NaN fails. */
export async function expectWithin(actual, expected, tolerance) {
  const values = await actual.data();
  expect(values).toHaveLength(expected.length);
  const error = expected.reduce((worst, value, i) => Math.max(worst, Math.abs(values[i] - value)), 0);
  expect(error).toBeLessThan(tolerance);
  return error;
}
