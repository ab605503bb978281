// Other vendors' subgroups and matrices. Dawn validates the shaders as they are, and the adapter at hand runs them in emulation.
import { listVariants } from '@tensorloom/backend-webgpu';
import { formatReports, runConformance } from '@tensorloom/conformance';
import { describe, expect, onTestFinished, test } from 'vitest';
import { create } from 'webgpu';
import { THOROUGH } from '../../../test/thorough.js';
import { assumeFinite } from '../../backend-webgpu/test/finite-compiler.js';
import { CASES } from './describe-cases.js';
import { ADAPTERS, type AdapterName, described, MATRIX_FEATURES, SIZE_CONTROL } from './described-adapters.js';
import { planShaders } from './plan-shaders.js';

const HOUR = 3_600_000;

/** By the start of a shader's name, a case that reaches it. */
const MATRIX_CASES = {
  'matmul (matrix': 'quantized/quantizedMatmul/float16/tiles',
  'projection (panels': 'projection/linear/float16/many-rows-packed',
  'convolution (matrix': 'layer/conv2d/float16/values',
  'convolution gradient (matrix': 'layer/conv2d/float16/gradients',
  'matrix-attention': 'attention/attention/float16/usual-head-sizes',
  'gradient of q (matrix-attention': 'attention/attention/float16/gradient-causal',
  'gradient of k and v (matrix-attention': 'attention/attention/float16/gradient-causal',
};
const SUBGROUP_CASES = [
  'reduce/sum/float32/rows',
  'reduce/argMax/float32/ties',
  'rows/softmax/float32/lengths',
  'choice/chooseToken/float32/zero-noise',
  'projection/linear/float32/one-row',
  'attention/attention/float16/decoding-head-sizes',
];

/** The suite's problems are small, so the layouts that large ones get have to be forced. These cases reach each kind. */
const FORCED_CASES: Record<string, string[]> = {
  matrix: ['linalg/gemm/float16/transposes'],
  panels: ['projection/gated/float16/many-rows'],
  'matrix-attention': ['attention/attention/float16/causal-keys', 'attention/attention/float16/gradient-causal'],
};

const NAMES = Object.keys(ADAPTERS) as AdapterName[];
const WITH_MATRICES = NAMES.filter((name) => 'unit' in ADAPTERS[name]);

// Dawn crashes if this is collected while a device is in use.
const validator = create(['backend=null', 'enable-dawn-features=allow_unsafe_apis']);

async function shadersOf(adapter: AdapterName, names: readonly string[]): Promise<string[]> {
  const cases = CASES.filter(({ name }) => names.includes(name));
  return [...new Set((await planShaders(described(adapter), cases)).flatMap(({ shaders }) => shaders))];
}

async function expectToPass(adapter: AdapterName, filter: string[], variants: string[] = []): Promise<void> {
  const report = await runConformance(described(adapter, { variants }), { filter, timeout: HOUR });
  expect(report.failed, formatReports([report])).toBe(0);
  expect(report.passed).toBeGreaterThanOrEqual(filter.length);
}

describe.for(WITH_MATRICES)('%s', (adapter) => {
  test('gets every matrix kernel, in valid shaders whose subgroups repeat no work', async () => {
    const all = await shadersOf(adapter, Object.values(MATRIX_CASES));
    const shaders = all.filter((shader) => shader.includes('subgroup_matrix'));
    const isReached = (name: string) => shaders.some((shader) => shader.startsWith(`// ${name}`));
    expect(Object.keys(MATRIX_CASES).filter((name) => !isReached(name))).toEqual([]);

    const requiredFeatures = [...MATRIX_FEATURES, SIZE_CONTROL];
    const device = await (await validator.requestAdapter()).requestDevice({ requiredFeatures });
    onTestFinished(() => device.destroy());
    const [least, , most] = ADAPTERS[adapter].sizes;
    for (const code of shaders) {
      device.pushErrorScope('validation');
      device.createShaderModule({ code });
      expect((await device.popErrorScope())?.message).toBeUndefined();
      expect(assumeFinite(code)).toBe(code);
      if (least < most) expect(code).toMatch(new RegExp(`@subgroup_size\\(${most}\\)|if \\(subgroup < `));
    }
  });

  test('passes cases of every matrix kernel', { ...THOROUGH, timeout: HOUR }, () =>
    expectToPass(adapter, [...new Set(Object.values(MATRIX_CASES)), 'attention/attention/float16/nan-in-sight']),
  );
});

describe.for(['metal', 'battlemage'] as const)('%s', { ...THOROUGH, timeout: HOUR }, (adapter) => {
  const casesOf = (variant: string) => FORCED_CASES[variant.split(' ')[0]];
  test.for(listVariants().filter(casesOf))('passes with %s', (variant) =>
    expectToPass(adapter, casesOf(variant), [variant]),
  );
});

test('float32 products use units of float32s, and no others', async () => {
  const usesMatrices = async (adapter: AdapterName) =>
    (await shadersOf(adapter, ['linalg/gemm/float32/values'])).some((shader) => shader.includes('subgroup_matrix'));
  expect([await usesMatrices('metal'), await usesMatrices('rdna')]).toEqual([true, false]);
});

test.for<[AdapterName, string]>([
  ['metal', 'linalg/gemm/float32/values'],
  ['metal', 'attention/attention/float16/causal-keys'],
  ['alchemist', 'linalg/gemm/float16/values'],
  ['64 lanes', 'projection/linear/float32/one-row'],
  ['128 lanes', 'reduce/sum/float32/rows'],
  ['128 lanes', 'paged/pagedAttention/float32/decoding'],
])('%s passes %s', ([adapter, name]) => expectToPass(adapter, [name]));

describe.for(NAMES.filter((name) => !WITH_MATRICES.includes(name)))('%s', (adapter) => {
  test('passes cases of every kernel with subgroup operations', { ...THOROUGH, timeout: HOUR }, async () => {
    for (const name of SUBGROUP_CASES) expect((await shadersOf(adapter, [name])).join()).toContain('enable subgroups');
    await expectToPass(adapter, SUBGROUP_CASES);
  });
});
