// Cases with NaN and infinity, behind a compiler that assumes that there are none.
import { webgpu } from '@tensorloom/backend-webgpu';
import { describeConformance } from '@tensorloom/conformance/vitest';
import { assumeFinite } from '../../backend-webgpu/test/finite-compiler.js';

const plugin = webgpu({ name: 'webgpu-assuming-finite' });

async function start() {
  const backend = await plugin.start();
  const compile = backend.device.createShaderModule.bind(backend.device);
  backend.device.createShaderModule = ({ code }) => compile({ code: assumeFinite(code) });
  return backend;
}

// biome-ignore format: a list of words
const OPS = ['div', 'pow', 'maximum', 'less', 'sqrt', 'exp', 'log', 'tanh', 'sin', 'isNan'];
const filter = [
  ...OPS.map((op) => `ary/${op}/float32/values`),
  'cast/cast/float16/odd-nans',
  'reduce/argMax/float32/special',
  'attention/attention/float32/nan-in-future',
];
describeConformance({ ...plugin, start }, { filter });
