import { cpu } from '@tensorloom/backend-cpu';
import { getDevice, init, registerBackend, zeros } from '@tensorloom/core';
import { loadSafetensors, openRepository, serializeSafetensors } from '@tensorloom/io';
import { expect, test } from 'vitest';

registerBackend(cpu());
await init();
const tensors = new Map([['x', zeros([2])]]);
const bytes = await serializeSafetensors(tensors);
const folder = import.meta.dirname;

test.each([
  ["unknown option 'dType'", () => loadSafetensors(bytes, { dType: 'float16' })],
  ["options must be an object, not 'float16'", () => loadSafetensors(bytes, 'float16')],
  ["but is 'cpu'", () => loadSafetensors(bytes, { device: 'cpu' })],
  ['but is an object (Promise)', () => loadSafetensors(bytes, { device: getDevice('cpu') })],
  ['filter must be a function', () => loadSafetensors(bytes, { filter: ['x'] })],
  ['filter must answer at once', () => loadSafetensors(bytes, { filter: async () => false })],
  ['signal must be an AbortSignal', () => loadSafetensors(bytes, { signal: new AbortController() })],
  ["unknown option 'branch'", () => openRepository(folder, { branch: 'v2' })],
  ['token must be a string', () => openRepository(folder, { token: true })],
  ["unknown option 'signal'", async () => (await openRepository(folder)).loadSafetensors('x', { signal: undefined })],
  ['undefined is not the name of a file', async () => (await openRepository(folder)).readJson()],
  ["unknown option 'format'", () => serializeSafetensors(tensors, { format: 'pt' })],
  ['must be in a Map or an object', () => serializeSafetensors(tensors.entries())],
  ['but got an object (Set)', () => serializeSafetensors(new Set(tensors.values()))],
])('%s', async (message, call) => {
  await expect(call()).rejects.toMatchObject({ name: 'ArgumentError', message: expect.stringContaining(message) });
});

test('a file URL that stands for no path is a FileError', async () => {
  await expect(loadSafetensors('file:///a%2Fb.safetensors')).rejects.toMatchObject({ name: 'FileError' });
});
