import { listVariants, webgpu } from '@tensorloom/backend-webgpu';
import { formatReports, runConformance } from '@tensorloom/conformance';
import { PRIORITY } from '@tensorloom/core/backend';
import { expect, it } from 'vitest';

const MATRICES = 'chromium-experimental-subgroup-matrix';
const isHardware = (await webgpu().probe()) === PRIORITY.hardwareGpu;

const edges = (dtype) => ['tiles', 'depths', 'left-transposed'].map((topic) => `linalg/matmul/${dtype}/${topic}`);
const attentionEdges = (dtype) =>
  ['causal-queries', 'causal-keys', 'every-option', 'rising'].map((topic) => `attention/*/${dtype}/${topic}`);

/**
 * By kind of variant: every case that it bears on, for a GPU, and those at its edges, for a software adapter, which takes
 * seconds to compile one shader.
 */
const CASES = {
  map: {
    all: ['layout/', 'shape/', 'state/', 'cast/', 'chain/', 'large/neg'],
    edges: ['layout/*/float16', 'layout/*/float32', 'shape/concat', 'state/'],
  },
  teams: {
    all: ['reduce/', 'linalg/', 'large/sum'],
    edges: ['reduce/sum/float32', 'reduce/argMax/float32', 'linalg/matmul/float32/thin'],
  },
  rows: {
    all: ['rows/', 'backward/', 'large/softmax', 'large/layerNorm'],
    edges: [
      'rows/softmax/float32',
      'rows/layerNorm/float32',
      'backward/layerNormGradient/float32/many-rows',
      'backward/crossEntropy/float32/many-rows',
    ],
  },
  tile: { all: ['linalg/', 'large/matmul', 'quantized/*/tiles'], edges: edges('float32') },
  matrix: { all: ['linalg/*/float16', 'large/matmul/float16', 'quantized/*/float16/tiles'], edges: edges('float16') },
  attention: {
    all: ['attention/'],
    edges: [...attentionEdges('float32'), 'attention/*/gradient-causal'],
  },
  flash: { all: ['attention/*/float16'], edges: attentionEdges('float16') },
  decode: {
    all: ['attention/'],
    edges: ['causal-keys', 'long-one-query', 'rising'].map((topic) => `attention/*/float32/${topic}`),
  },
};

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
          .some((line) => line === `// ${variant}` || line.endsWith(`(${variant})`));
        return program;
      };
      return backend;
    },
  };
}

it.for(listVariants())('%s passes the suite when it is forced', { timeout: 600_000 }, async (variant, { skip }) => {
  const [kind] = variant.split(' ');
  // Without subgroup matrices, float16 products go to the register tiles too.
  const plugin = webgpu({ variants: [variant], features: kind === 'tile' ? [] : undefined });
  const seen = {};
  const report = await runConformance(watched(plugin, variant, seen), {
    filter: CASES[kind][isHardware ? 'all' : 'edges'],
  });
  expect(report.failed, formatReports([report])).toBe(0);
  skip(
    ['matrix', 'flash'].includes(kind) && !seen.features.includes(MATRICES),
    'this adapter has no subgroup matrices',
  );
  expect(seen.isUsed).toBe(true);
});
