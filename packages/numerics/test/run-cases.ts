// Runs the cases on a machine without the workspace, such as one with a real GPU, and prints each residual:
//   npx esbuild packages/numerics/test/run-cases.ts --bundle --format=esm --platform=node --external:webgpu --outfile=numerics.mjs
//   node numerics.mjs [webgpu | wasm | cpu] [PATTERN]
import { cpu } from '@tensorloom/backend-cpu';
import { wasm } from '@tensorloom/backend-wasm';
import { webgpu } from '@tensorloom/backend-webgpu';
import { getDevice, registerBackend } from '@tensorloom/core';
import { runCase } from './cases.js';
import { LONG_SIGNAL_CASES, PROPERTY_CASES } from './properties.cases.js';
import { pytorchCases, TRANSFORM_CASES } from './pytorch.cases.js';
import { RESIDUAL_CASES } from './residuals.cases.js';

const [backend = 'webgpu', pattern = ''] = process.argv.slice(2);
for (const plugin of [webgpu(), wasm(), cpu()]) registerBackend(plugin);
const device = await getDevice(backend);
const all = [
  pytorchCases('eager'),
  PROPERTY_CASES,
  LONG_SIGNAL_CASES,
  RESIDUAL_CASES,
  TRANSFORM_CASES,
  pytorchCases('compiled'),
].flat();
const chosen = all.filter(({ name }) => new RegExp(pattern).test(name));

let failures = 0;
for (const each of chosen) {
  try {
    const figure = await runCase(each, device);
    if (figure) console.log(`${each.name}: ${figure}`);
  } catch (error) {
    failures++;
    console.log(`FAILED ${each.name}: ${(error as Error).message}`);
  }
}
console.log(`${chosen.length - failures} of ${chosen.length} cases passed on ${device.info.adapter ?? backend}`);
process.exitCode = failures > 0 || chosen.length === 0 ? 1 : 0;
await device.dispose();
