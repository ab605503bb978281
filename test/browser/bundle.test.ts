import { expect, test } from 'vitest';
import { bundle } from './bundle.js';

test.each(['attention-page.js', 'wasm-page.js'])(
  '%s imports nothing, and holds no part of Node or Dawn',
  async (entry) => {
    const { metafile, outputFiles, warnings } = await bundle(entry);
    expect(warnings).toEqual([]);
    expect(Object.values(metafile.outputs).flatMap(({ imports }) => imports)).toEqual([]);
    // The conformance suite draws its random chains with fast-check.
    const strangers = Object.keys(metafile.inputs).filter((path) =>
      /node_modules\/(?!.*(fast-check|pure-rand))/.test(path),
    );
    expect(strangers).toEqual([]);
    expect(outputFiles[0].text).not.toMatch(/["'`]node:|\bimport\(|\brequire\(/);
  },
);
