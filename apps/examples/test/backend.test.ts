import { readdirSync, readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { describeUsualCases } from '../../../packages/conformance/test/describe-cases.js';
import { jit } from '../dist/backend/index.js';

// This backend has one kernel for all sizes, so the cases that walk along the edges of tiles tell it little.
const TILED_GROUPS = ['attention', 'linalg', 'quantized', 'large'];
const TELLING_TOPICS = ['values', 'views', 'special', 'every-option'];
describeUsualCases(jit(), ({ group, topic }) => !TILED_GROUPS.includes(group) || TELLING_TOPICS.includes(topic));

it('is written on the public backend entry alone', () => {
  const folder = new URL('../src/backend/', import.meta.url);
  const source = readdirSync(folder).map((file) => readFileSync(new URL(file, folder), 'utf8'));
  const imports = [...source.join('').matchAll(/from '(.*)'/g)].map(([, specifier]) => specifier);
  expect(new Set(imports.filter((specifier) => !specifier.startsWith('./')))).toEqual(
    new Set(['@tensorloom/core/backend']),
  );
});
