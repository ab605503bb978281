import { readdirSync, readFileSync } from 'node:fs';
import { describeConformance } from '@tensorloom/conformance/vitest';
import { expect, it } from 'vitest';
import { onlyIfThorough } from '../../../test/thorough.js';
import { jit } from '../dist/backend/index.js';

// This backend has one kernel for all sizes, so the cases that walk along the edges of tiles tell it little.
onlyIfThorough(/^(attention|linalg|quantized|large)\/(?!.*\/(values|views|special|every-option)$)/);
describeConformance(jit());

it('is written on the public backend entry alone', () => {
  const folder = new URL('../src/backend/', import.meta.url);
  const source = readdirSync(folder).map((file) => readFileSync(new URL(file, folder), 'utf8'));
  const imports = [...source.join('').matchAll(/from '(.*)'/g)].map(([, specifier]) => specifier);
  expect(new Set(imports.filter((specifier) => !specifier.startsWith('./')))).toEqual(
    new Set(['@tensorloom/core/backend']),
  );
});
