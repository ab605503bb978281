import { listVariants, webgpu } from '@tensorloom/backend-webgpu';
import { formatReports, runConformance } from '@tensorloom/conformance';
import { describe, expect, it } from 'vitest';
import { THOROUGH } from '../../../test/thorough.js';

const MATRICES = 'chromium-experimental-subgroup-matrix';
const HOUR = 3_600_000;

/** By kind of variant: every case that it bears on, and a few that reach its edges with few shaders. */
const CASES = {
  map: {
    all: ['layout/', 'shape/', 'state/', 'cast/', 'chain/', 'large/neg'],
    few: ['layout/*/lengths', 'layout/*/float16/offset', 'layout/contiguous/*/transposes', 'shape/concat/*/views'],
  },
  teams: {
    all: ['reduce/', 'linalg/', 'large/sum'],
    few: ['reduce/sum/float32/rows', 'reduce/sum/float32/columns', 'reduce/argMax/float32/ties'],
  },
  rows: {
    all: ['rows/', 'backward/', 'large/softmax', 'large/layerNorm'],
    few: ['rows/softmax/float32/lengths', 'backward/layerNormGradient/float32/many-rows'],
  },
  join: {
    all: ['reduce/', 'linalg/', 'rows/', 'backward/', 'choice/', 'large/sum', 'large/softmax', 'large/layerNorm'],
    few: [
      'reduce/sum/float32/rows',
      'reduce/sum/float32/columns',
      'reduce/argMax/float32/ties',
      'rows/softmax/float32/lengths',
      'choice/chooseToken/float32/ties',
    ],
  },
  vector: {
    all: ['projection/', 'linalg/', 'quantized/', 'scaled/'],
    few: ['projection/gated/*/one-row', 'projection/linear/*/few-rows'],
  },
  panels: {
    all: ['projection/*/float16', 'linalg/*/float16', 'quantized/*/float16', 'scaled/*/float16'],
    few: ['projection/gated/float16/many-rows', 'projection/linear/float16/most-rows'],
  },
  tile: {
    all: ['linalg/', 'large/matmul', 'quantized/*/tiles', 'scaled/*/*-tiles', 'layer/conv'],
    few: ['large/matmul/float32/many-ragged-tiles-of-128'],
  },
  matrix: {
    all: ['linalg/*/float16', 'large/matmul/float16', 'quantized/*/float16/tiles', 'layer/conv*/float16'],
    few: ['large/matmul/float16/many-tiles-of-64'],
  },
  attention: {
    all: ['attention/', 'paged/'],
    few: ['attention/*/float32/causal-keys', 'attention/*/float32/gradient-causal'],
  },
  'matrix-attention': {
    all: ['attention/*/float16', 'paged/*/float16'],
    few: ['attention/*/float16/causal-keys', 'attention/*/float16/gradient-scaled'],
  },
  decode: {
    all: ['attention/', 'paged/'],
    few: ['attention/attention/float32/long-one-query', 'attention/*/float16/decoding-head-sizes'],
  },
};

const kindOf = (variant) => variant.split(' ')[0];
export const needsMatrices = (variant) => ['matrix', 'panels', 'matrix-attention'].includes(kindOf(variant));

/** Notes the features of the device, and whether any program is made of the variant. */
function watched(plugin, variant, seen) {
  return {
    ...plugin,
    async start() {
      const backend = await plugin.start();
      const prepare = backend.prepare.bind(backend);
      seen.features = backend.info.features;
      backend.prepare = (kernel) => {
        const program = prepare(kernel);
        seen.isUsed ||= backend
          .sourceOf(program)
          .split('\n')
          .some((line) => line === `// ${variant}` || (line.startsWith('// ') && line.includes(`(${variant})`)));
        return program;
      };
      return backend;
    },
  };
}

/** Forces each of the variants that `isChosen` picks, in turn. */
export function describeVariants(isChosen) {
  describe.for(listVariants().filter(isChosen))('%s, when it is forced,', (variant) => {
    const { few, all } = CASES[kindOf(variant)];
    it('passes a few cases', { timeout: HOUR }, (context) => expectToPass(variant, few, context));
    it('passes every case that it bears on', { ...THOROUGH, timeout: HOUR }, (context) =>
      expectToPass(variant, all, context),
    );
  });
}

async function expectToPass(variant, filter, { skip }) {
  // Without subgroup matrices, float16 products go to the register tiles too.
  const plugin = webgpu({ variants: [variant], features: kindOf(variant) === 'tile' ? [] : undefined });
  const seen = {};
  const report = await runConformance(watched(plugin, variant, seen), { filter });
  expect(report.failed, formatReports([report])).toBe(0);
  skip(needsMatrices(variant) && !seen.features.includes(MATRICES), 'this adapter has no subgroup matrices');
  skip(variant === 'join by subgroups' && !seen.features.includes('subgroups'), 'this adapter has no subgroups');
  expect(seen.isUsed).toBe(true);
}
