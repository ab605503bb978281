// Compatibility mode differs from the baseline in its workgroups of 128 threads.
import { webgpu } from '@tensorloom/backend-webgpu';
import { expect, test } from 'vitest';
import { assumeFinite } from '../../backend-webgpu/test/finite-compiler.js';
import { CASES, describeUsualCases } from './describe-cases.js';
import { planShaders } from './plan-shaders.js';

/** Between them, these reach each kernel whose layout follows the size of a workgroup, with more than one workgroup. */
const SAMPLE = [
  'layout/contiguous/float32/transposes',
  'reduce/sum/float32/rows',
  'reduce/sum/float32/columns',
  'order/cumSum/float32/axes',
  'order/argSort/float32/long-patterns',
  'order/topK/float32/counts',
  'choice/chooseToken/float16/vocabulary',
  'compile/compile/float32/scaled-softmax-2x9000',
  'rows/layerNorm/float32/far-from-zero',
  'linalg/gemm/float32/values',
  'projection/linear/float32/one-row',
  'paged/pagedAttention/float32/decoding',
];

const plugin = webgpu({ name: 'webgpu-compatibility', featureLevel: 'compatibility', features: [], limits: 'default' });
const planned = await planShaders(plugin, CASES);
const shaders = [...new Set(planned.flatMap(({ shaders }) => shaders))];
const namesOf = (some: string[]) => some.map((shader) => shader.split('\n', 1)[0]);

test('every case is planned within 128 threads', () => {
  expect(planned.map(({ name }) => name)).toEqual(expect.arrayContaining(SAMPLE));
  const fits = (shader: string) => Number(/@workgroup_size\((\d+)\)/.exec(shader)?.[1]) <= 128;
  expect(namesOf(shaders.filter((shader) => !fits(shader)))).toEqual([]);
});

test('no shader has a test that a compiler which assumes finite numbers can decide', () => {
  expect(namesOf(shaders.filter((shader) => assumeFinite(shader) !== shader))).toEqual([]);
});

describeUsualCases(plugin, ({ name }) => SAMPLE.includes(name));
