import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { cpu } from '@tensorloom/backend-cpu';
import * as tl from '@tensorloom/core';
import { Module } from '@tensorloom/nn';
import { afterAll, describe, expect, test } from 'vitest';
import { useFreshDevice, valuesOf } from './device.js';

const folder = mkdtempSync(join(tmpdir(), 'tensorloom-'));
for (const part of ['dist', 'package.json']) {
  cpSync(join(import.meta.dirname, '..', part), join(folder, part), { recursive: true });
}
const other = createRequire(import.meta.url)(join(folder, 'dist/index.js'));
afterAll(() => rmSync(folder, { recursive: true }));

const fresh = useFreshDevice();
const NAMES_THE_CAUSE = /another copy of @tensorloom\/core.*npm ls/i;

test('a copy with no backend says that the other has one', async () => {
  expect(() => other.ones([1])).toThrow(NAMES_THE_CAUSE);
  await expect(other.init()).rejects.toThrow(NAMES_THE_CAUSE);
  await expect(other.getDevice('cpu')).rejects.toThrow(NAMES_THE_CAUSE);
});

describe('two copies with a backend each', () => {
  async function theirTensor() {
    other.registerBackend(cpu());
    await other.init();
    return other.tensor([1, 2]);
  }

  test('work side by side', async () => {
    const double = (x) => x.mul(2);
    const theirs = other.compile(double)(await theirTensor());
    expect([theirs, tl.compile(double)(tl.tensor([3]))].map(valuesOf)).toEqual([[2, 4], [6]]);
  });

  test("a module refuses the other's variable, which it could neither train nor save", async () => {
    const module = Object.assign(new Module(), { scales: [other.variable(await theirTensor())] });
    expect(() => module.parameters()).toThrow(/'scales.0' holds one from another copy of @tensorloom\/core/);
  });

  test.each([
    ['an operand', (theirs) => tl.ones([2]).add(theirs)],
    ['values', (theirs) => tl.tensor(theirs)],
    ['a device', (theirs) => tl.ones([2], { device: theirs.device })],
    ['an argument of compile', (theirs) => tl.compile(({ x }) => x)({ x: theirs })],
    ['an argument of grad', (theirs) => tl.grad((x) => x.sum())(theirs)],
    ['an op inside compile', (theirs) => tl.compile(() => theirs.add(1))()],
    ['an op inside grad', (theirs) => tl.grad((x) => x.mul(theirs.sum().dataSync()[0]).sum())(tl.ones([1]))],
    ['a write inside compile', (theirs, state = other.variable(theirs)) => tl.compile(() => state.assign(theirs))()],
  ])("refuse each other's tensors as %s", async (_, mix) => {
    const theirs = await theirTensor();
    expect(() => tl.scope(() => mix(theirs))).toThrow(NAMES_THE_CAUSE);
    expect(fresh.live().tensors).toBe(0);
    expect(valuesOf(theirs.add(1))).toEqual([2, 3]);
  });
});
