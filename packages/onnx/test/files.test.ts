import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { ArgumentError, FormatError, TensorloomError } from '@tensorloom/core';
import { FileError } from '@tensorloom/io';
import { loadOnnx } from '@tensorloom/onnx';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { type ModelSpec, model, node, stored, TYPES } from './graphs.js';
import { liveOn, load, run } from './loading.js';

const SPEC: ModelSpec = {
  inputs: { x: ['float32', [2]] },
  initializers: { a: stored('float32', [1, 2]), b: stored('float32', [2, 3]) },
  nodes: [node('x, a -> p', 'Mul'), node('p, b -> y', 'Add')],
  outputs: ['y'],
};
const DATA = new Uint8Array(Float32Array.of(9, 1, 2, 3).buffer);

/** The same graph, with its two weights overlapping in another file. */
function external(location: string): Uint8Array<ArrayBuffer> {
  const at = (offset: number) => ({
    dataType: TYPES.float32,
    dims: [2n],
    dataLocation: 1,
    externalData: Object.entries({ location, offset: `${offset}` }).map(([key, value]) => ({ key, value })),
  });
  return model({ ...SPEC, initializers: { b: at(8), a: at(4) } });
}

function folderWith(files: Record<string, Uint8Array>): string {
  const folder = mkdtempSync(join(tmpdir(), 'onnx-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [name, bytes] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), bytes);
  }
  return folder;
}

/** Serves a folder, both as it is and as the hub would. */
async function serve(folder: string) {
  const server = createServer(({ url = '' }, response) => {
    try {
      const bytes = readFileSync(join(folder, decodeURIComponent(url.replace(/^.*\/resolve\/\w+|\?.*/g, ''))));
      response.writeHead(200, { 'x-repo-commit': 'a'.repeat(40), 'content-length': bytes.length }).end(bytes);
    } catch {
      response.writeHead(404, { 'x-repo-commit': 'a'.repeat(40), 'x-error-code': 'EntryNotFound' }).end();
    }
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const stop = () => void server.close().closeAllConnections();
  onTestFinished(stop);
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, stop };
}

async function expectWorks(...args: Parameters<typeof loadOnnx>): Promise<void> {
  const graph = await loadOnnx(...args);
  expect(await run(graph, { x: [10, 10] })).toEqual({ y: [12, 23] });
  graph.dispose();
}

describe('sources', () => {
  test('bytes, a view of them, and a Blob', async () => {
    const bytes = model(SPEC);
    const view = Uint8Array.of(0, ...bytes).subarray(1);
    for (const source of [bytes, bytes.slice().buffer, view, new Blob([bytes])]) await expectWorks(source);
  });

  test('paths, URLs and folders, with external data', async () => {
    const folder = folderWith({ 'onnx/model.onnx': external('./data/a #1%.bin'), 'onnx/data/a #1%.bin': DATA });
    const path = join(folder, 'onnx/model.onnx');
    const { url } = await serve(folder);
    for (const source of [path, pathToFileURL(path), folder, dirname(path), `${url}/onnx/model.onnx?v=1`, `${url}/`]) {
      await expectWorks(source);
    }
    await expectWorks(folder, { file: 'onnx/model.onnx' });
    await expectWorks(
      new Map([
        ['m.onnx', new Blob([external('w')])],
        ['w', new Blob([DATA])],
      ]),
      { file: 'm.onnx' },
    );
  });

  test('the hub, and then its cache', async () => {
    const { url, stop } = await serve(folderWith({ 'onnx/model.onnx': external('w'), 'onnx/w': DATA }));
    const options = { endpoint: url, cacheDir: folderWith({}), retries: 0 };
    await expectWorks('someone/model', options);
    stop();
    await expectWorks('someone/model', options);
  });

  test('what is missing is named', async () => {
    const folder = folderWith({ 'm.onnx': external('w.bin') });
    await expect(loadOnnx(join(folder, 'm.onnx'))).rejects.toThrow(/w\.bin: there is no such file/);
    await expect(loadOnnx('missing.onnx')).rejects.toThrow(FileError);
    await expect(loadOnnx(folder)).rejects.toThrow(/has no model.onnx or onnx\/model.onnx/);
    await expect(loadOnnx(external('w.bin'))).rejects.toThrow(/keeps data in .w\.bin.\. Give its path/);
    await expect(loadOnnx(folder, { files: 'm.onnx' } as never)).rejects.toThrow(ArgumentError);
    await expect(loadOnnx(model(SPEC), { signal: AbortSignal.abort() })).rejects.toThrow(/abort/);
  });

  test('nodes may be out of order, and weights may be listed as inputs', () =>
    expectWorks(model({ ...SPEC, inputs: { ...SPEC.inputs, a: 'float32' }, nodes: SPEC.nodes.toReversed() })));
});

describe('external data stays inside its folder', () => {
  test.each(['../w', 'sub/../../w', '..\\w', 'ABSOLUTE', 'file:///w', ''])('%j is refused', async (location) => {
    const folder = folderWith({ w: DATA, 'inner/sub/other': DATA });
    const path = join(folder, 'inner/m.onnx');
    writeFileSync(path, external(location.replace('ABSOLUTE', join(folder, 'w'))));
    for (const loading of [() => loadOnnx(path), () => loadOnnx(folder, { file: 'inner/m.onnx' })]) {
      await expect(loading()).rejects.toThrow(/which is not a file inside its folder/);
    }
  });

  test('a link may not lead out, unless the model itself is a link to there', async () => {
    const folder = folderWith({ 'blobs/1': external('w'), 'blobs/2': DATA, 'own/model.onnx': external('w') });
    mkdirSync(join(folder, 'snapshot'));
    symlinkSync('../blobs/1', join(folder, 'snapshot/model.onnx'));
    for (const inner of ['own', 'snapshot']) symlinkSync('../blobs/2', join(folder, inner, 'w'));
    for (const file of ['', 'model.onnx']) {
      await expectWorks(join(folder, 'snapshot', file));
      await expect(loadOnnx(join(folder, 'own', file))).rejects.toThrow(/not a file inside its folder/);
    }
  });
});

describe('a damaged file is a FormatError', () => {
  test.each([
    [new Uint8Array(), /is empty/],
    [new TextEncoder().encode('<!DOCTYPE html><html></html>'), /is not an ONNX file but/],
    [
      model({ ...SPEC, initializers: { a: stored('float32', [1], [2 ** 20, 2 ** 20]) } }),
      /needs 4398046511104 bytes, but has 4/,
    ],
    [model({ ...SPEC, initializers: { a: stored('float32', [1], [-1, -1]) } }), /cannot exist/],
    [model({ ...SPEC, initializers: {} }), /nothing gives "a"/],
    [model({ ...SPEC, nodes: [node('y -> p', 'Neg'), node('p -> y', 'Neg')] }), /depends on itself/],
    [model({ ...SPEC, nodes: [node('x -> y', 'Neg'), node('x -> y', 'Abs')] }), /two nodes give "y"/],
  ])('case %#', async (bytes, message) => {
    await expect(loadOnnx(bytes)).rejects.toThrow(FormatError);
    await expect(loadOnnx(bytes)).rejects.toThrow(message);
  });

  test('wherever it is cut, and if its data is', async () => {
    const bytes = model({ ...SPEC, opset: 21 });
    // A cut after the first opset, in the last 19 bytes, may leave a whole file.
    for (let length = 0; length < bytes.length - 19; length++) {
      await expect(loadOnnx(bytes.subarray(0, length))).rejects.toThrow(FormatError);
    }
    const folder = folderWith({ 'model.onnx': external('w'), w: DATA.subarray(0, 15) });
    await expect(loadOnnx(folder)).rejects.toThrow(/is cut short: it has 15 bytes, and should have at least 16/);
  });

  test('a changed byte gives a graph or an error of ours, and no leak', async () => {
    const [bytes, before] = [model(SPEC), liveOn()];
    const survives = async (at: number, byte: number) => {
      const outcome = await loadOnnx(bytes.with(at, byte)).catch((error) =>
        expect(error).toBeInstanceOf(TensorloomError),
      );
      if (outcome && 'run' in outcome) outcome.dispose();
    };
    await fc.assert(fc.asyncProperty(fc.nat(bytes.length - 1), fc.nat(255), survives), { seed: 1, numRuns: 500 });
    expect(liveOn()).toEqual(before);
  });
});

test('each way of storing values is read', async () => {
  const raw = (dataType: number, length: number, ...bytes: number[]) => ({
    dataType,
    dims: [BigInt(length)],
    rawData: Uint8Array.from(bytes),
  });
  const initializers = {
    int8: stored('int8', [-128, 127]),
    half: stored('float16', [0x3c00, 0xc000]),
    ends: stored('int64', [-(2n ** 63n), -5, 2n ** 63n - 1n]),
    int16: raw(5, 1, 0xfe, 0xff),
    int4: raw(22, 3, 0x78, 0x0f),
  };
  expect(await run(await load({ initializers, nodes: [], outputs: Object.keys(initializers) }))).toEqual({
    int8: [-128, 127],
    half: [1, -2],
    ends: [-(2 ** 31), -5, 2 ** 31 - 1],
    int16: [-2],
    int4: [-8, 7, -1],
  });
});
