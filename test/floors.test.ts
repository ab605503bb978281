import { expect, test } from 'vitest';
import { faultsInPackage } from '../scripts/floors.js';

const faultsOf = (name, files) => faultsInPackage(name, new Map(Object.entries(files)));

test('imports that go down, and imports of types, are allowed', () => {
  const files = {
    'ops/add.ts': "import { Tensor } from '../tensor/tensor.js';",
    'tensor/tensor.ts': "import type { add } from '../ops/add.js';",
  };
  expect(faultsOf('core', files)).toEqual([]);
});

test.each([
  ['an import that goes up', 'core', { 'data/a.ts': "import {\n  b,\n} from '../ops/b.js';" }, /above it/],
  ['a cycle of files', 'nn', { 'a.ts': "export * from './b.js';", 'b.ts': "import './a.js';" }, /a.ts → b.ts → a.ts/],
  ['a cycle of folders', 'io', { 'a/1.ts': "import '../b/1.js';", 'b/2.ts': "import '../a/2.js';" }, /a\/ → b\/ → a\//],
  [
    'a library on the plugin entry',
    'models',
    { 'a.ts': "import { x } from '@tensorloom/core/backend';" },
    /may not import/,
  ],
  [
    'a backend on the main entry',
    'backend-cpu',
    { 'a.ts': "import type { X } from '@tensorloom/core';" },
    /may not import/,
  ],
])('%s is a fault', (_, name, files, message) => {
  expect(faultsOf(name, files)).toEqual([expect.stringMatching(message)]);
});
