import { lstatSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import { pathToFileURL } from 'node:url';
import { cpu } from '@tensorloom/backend-cpu';
import { getDevice, registerBackend, tensor } from '@tensorloom/core';
import { loadNpy, loadSafetensors, saveNpy, saveSafetensors } from '@tensorloom/io';
import { beforeEach, describe, expect, test } from 'vitest';
import { freshDevice, scratchFolder } from './files.js';

beforeEach(freshDevice);

/** A tensor whose reads wait until `release` is called, and then fail if it is given an error. */
async function heldBack(value) {
  let release = (_error) => {};
  const gate = new Promise((resolve, reject) => {
    release = (error) => (error ? reject(error) : resolve());
  });
  gate.catch(() => {});
  const backend = cpu().start();
  backend.read = (...place) => gate.then(() => backend.readSync(...place));
  const name = crypto.randomUUID();
  registerBackend({ ...cpu({ name }), start: () => backend });
  return [tensor(value, { device: await getDevice(name) }), release];
}

describe.each([
  [
    'safetensors',
    (x, path) => saveSafetensors({ x }, path),
    async (path) => (await loadSafetensors(path)).tensors.get('x'),
  ],
  ['npy', saveNpy, loadNpy],
])('%s', (_, save, load) => {
  const valueAt = async (path) => (await load(path)).item();
  const linked = (target, link) => {
    symlinkSync(target, link);
    return link;
  };

  test.each([
    ['the same path', (path) => path],
    ['a relative path', (path) => relative('.', path)],
    ['a URL', pathToFileURL],
    ['a link to the file', (path) => linked(path, join(scratchFolder(), 'link'))],
    ['a link to its folder', (path) => join(linked(join(path, '..'), join(scratchFolder(), 'link')), 'x')],
  ])('the last call wins, though it ends first and is given %s', async (_, respell) => {
    const folder = scratchFolder();
    const path = join(folder, 'x');
    const [slow, release] = await heldBack(1);
    const first = save(slow, path);
    await save(tensor(2), respell(path));
    release();
    await first;
    expect([await valueAt(path), readdirSync(folder)]).toEqual([2, ['x']]);
  });

  test('of many, the newest that succeeds stays', async () => {
    const folder = scratchFolder();
    const path = join(folder, 'x');
    const held = await Promise.all([1, 2, 3, 4].map(heldBack));
    const saves = held.map(([x]) => save(x, path).catch((error) => error.message));
    const outcomes = [];
    for (const [index, error] of [[3, new Error('no')], [1], [2, new Error('no')], [0]]) {
      held[index][1](error);
      outcomes.push(await saves[index]);
    }
    expect(outcomes).toEqual(['no', undefined, 'no', undefined]);
    expect([await valueAt(path), readdirSync(folder)]).toEqual([2, ['x']]);
    await save(tensor(5), path);
    expect(await valueAt(path)).toBe(5);
  });

  test('saves to other files are not affected', async () => {
    const [first, second] = ['a', 'b'].map((name) => join(scratchFolder(), name));
    const [slow, release] = await heldBack(1);
    const saving = save(slow, first);
    await save(tensor(2), second);
    release();
    await saving;
    expect([await valueAt(first), await valueAt(second)]).toEqual([1, 2]);
  });

  test('links to a file that is not there yet stay links', async () => {
    const folder = scratchFolder();
    mkdirSync(join(folder, 'runs'));
    linked('../x', join(folder, 'runs/last'));
    const link = linked('runs/last', join(folder, 'latest'));
    await save(tensor(7), link);
    expect([lstatSync(link).isSymbolicLink(), await valueAt(join(folder, 'x'))]).toEqual([true, 7]);
    await expect(save(tensor(7), linked('none/x', join(folder, 'lost')))).rejects.toThrow(/folder does not exist/);
  });
});
