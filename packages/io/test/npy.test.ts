import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { defaultDevice, tensor } from '@tensorloom/core';
import { loadNpy, loadSafetensors, saveNpy, serializeNpy } from '@tensorloom/io';
import { beforeEach, expect, test } from 'vitest';
import { fixture, freshDevice, npyFile, scratchFolder, serve } from './files.js';

beforeEach(freshDevice);

const data = Buffer.from(Float32Array.of(1, 2).buffer);
const fileWith = ({ descr = "'<f4'", order = 'False', shape = '(2,)' }, bytes = data) =>
  npyFile(`{'descr': ${descr}, 'fortran_order': ${order}, 'shape': ${shape}, }\n`, bytes);
const sample = fileWith({});

test('a view is saved with its values at the call, and nothing stays behind', async () => {
  const path = join(scratchFolder(), 'x.npy');
  const whole = tensor([1, 2, 3, 4, 5, 6], { shape: [2, 3] });
  const view = whole.transpose();
  const saving = saveNpy(view, path);
  for (const handle of [whole, view]) handle.dispose();
  await saving;
  const loaded = await loadNpy(path);
  expect([loaded.shape, [...(await loaded.data())]]).toEqual([
    [3, 2],
    [1, 4, 2, 5, 3, 6],
  ]);
  loaded.dispose();
  expect(defaultDevice().stats()).toMatchObject({ liveTensors: 0, liveBytes: 0 });
});

test('dtype converts floats of either byte order, and leaves integers alone', async () => {
  for (const name of ['float64.npy', 'big-endian-float64.npy']) {
    const loaded = await loadNpy(fixture(name), { dtype: 'float32' });
    expect(await loaded.data()).toEqual(Float32Array.of(0.1, -2.5, 1e-3, 3e4, 0, Math.PI));
  }
  expect((await loadNpy(fixture('int64.npy'), { dtype: 'float16' })).dtype).toBe('int32');
});

test.each([
  "{'descr': '<f4', 'fortran_order': False, 'shape': (1L, 2L), }",
  '{"shape":(1,2),"fortran_order":True,"descr":"=f4"}\r\n',
  "{ 'descr' : 'f4' , 'fortran_order' : False , 'shape' : ( 1, 2, ) }  ",
])("another writer's header is read: %j", async (header) => {
  expect(await (await loadNpy(npyFile(header, data))).array()).toEqual([[1, 2]]);
});

test.each([
  [/it is empty/, new Uint8Array()],
  [/truncated inside its header, after 3 bytes/, sample.subarray(0, 3)],
  [/truncated inside its header, after 20 bytes/, sample.subarray(0, 20)],
  [/truncated \(it has 75 bytes, and its header describes 76\)/, sample.subarray(0, -1)],
  [/goes on past its array/, Buffer.concat([sample, sample])],
  [/truncated \(it has/, fileWith({ shape: '(1000000, 1000000)' })],
  [/Git LFS pointer/, Buffer.from('version https://git-lfs.github.com/spec/v1\n')],
  [/HTML/, Buffer.from('<html>Not found</html>')],
  [/unpack an .npz file/, Buffer.from('PK\x03\x04\x14\0\0\0')],
  [/a safetensors file/, readFileSync(fixture('theirs.safetensors'))],
  [/text, which starts "1,2\\n"/, Buffer.from('1,2\n')],
  [/NumPy's signature/, data],
  [/version is 4.0/, sample.with(6, 4)],
  [/header claims 4294967295 bytes/, Buffer.from('\x93NUMPY\x02\0\xff\xff\xff\xff', 'latin1')],
  [/not a Python dict/, npyFile("{'descr': '<f4', 'shape': (2,)}", data)],
  [/not a Python dict/, fileWith({ shape: "(2,), 'shape': (1,)" })],
  [/not a Python dict/, fileWith({ shape: '(2,), more' })],
  [/fortran_order is 'no'/, fileWith({ order: "'no'" })],
  [/impossible shape \(-1,\)/, fileWith({ shape: '(-1,)' })],
  [/impossible shape/, fileWith({ shape: '(0, 9999999999, 9999999999)' }, new Uint8Array())],
  [/65 axes, and the limit is 64/, fileWith({ shape: `(${'1, '.repeat(64)}2)` })],
  [/<c8 \(complex numbers\)/, fileWith({ descr: "'<c8'" })],
  [/pickled Python objects/, fileWith({ descr: "'|O'" })],
  [/<U1 \(strings\)/, fileWith({ descr: "'<U1'" })],
  [/dates/, fileWith({ descr: "'<M8[s]'" })],
  [/holds records/, fileWith({ descr: "[('x', '<f4')]" })],
  [
    /element 0, 1099511627776, does not fit in int32/,
    fileWith({ descr: "'>i8'", shape: '()' }, Uint8Array.of(0, 0, 1, 0, 0, 0, 0, 0)),
  ],
])('%s, before anything is allocated', async (message, file) => {
  await expect(loadNpy(file)).rejects.toMatchObject({ name: 'FormatError', message: expect.stringMatching(message) });
  expect(defaultDevice().stats().peakBytes).toBe(0);
});

test.each([
  [/truncated/, sample.subarray(0, -1)],
  [/past its array/, Buffer.concat([sample, data])],
])('%s, found only at the end of a stream, leaks nothing', async (message, file) => {
  const { url } = await serve((_, response) => response.write(file, () => response.end()));
  await expect(loadNpy(url)).rejects.toThrow(message);
  expect(defaultDevice().stats()).toMatchObject({ liveTensors: 0, liveBytes: 0 });
});

test('mistakes are named', async () => {
  await expect(saveNpy('x.npy', tensor(1))).rejects.toThrow(/saveNpy takes a tensor first, but got 'x.npy'/);
  await expect(serializeNpy(tensor(1).reshape(Array(65).fill(1)))).rejects.toThrow(/65 axes/);
  await expect(loadNpy(sample, { filter: () => true })).rejects.toThrow(/unknown option 'filter'/);
  await expect(loadNpy(sample, { signal: AbortSignal.abort() })).rejects.toMatchObject({ name: 'AbortError' });
  await expect(loadSafetensors(sample)).rejects.toThrow(/an npy file, which loadNpy reads/);
});
