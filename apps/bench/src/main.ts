import { cpu } from '@tensorloom/backend-cpu';
import { webgpu } from '@tensorloom/backend-webgpu';
import { getDevice, registerBackend } from '@tensorloom/core';
import { PRIORITY } from '@tensorloom/core/backend';
import { measure } from './measure.js';
import { workloads } from './workloads.js';

const MOST_ERROR = 1e-4;
const SOFTWARE_SHRINK = 32;

registerBackend(webgpu());
registerBackend(cpu());
const reference = await getDevice('cpu');
const { info } = await getDevice('webgpu').catch((error: Error) => {
  console.error(`error: ${error.message}`);
  process.exit(1);
});
const isHardware = info.priority === PRIORITY.hardwareGpu;
console.log(`${info.adapter}, float32, bounds checks on`);
if (!isHardware) console.log('This is no GPU: the sizes are reduced, and the times say nothing about speed.');

console.log('\n| Work | ms | TFLOP/s | MiB added | Error |\n|---|---|---|---|---|');
for (const workload of workloads(isHardware ? 1 : SOFTWARE_SHRINK)) {
  const { milliseconds, addedBytes, error } = await measure(workload, 'webgpu', reference);
  const isRight = error <= MOST_ERROR;
  const figures = [milliseconds, workload.flops / milliseconds / 1e9, addedBytes / 2 ** 20].map((x) =>
    x.toPrecision(3),
  );
  console.log(`| ${[workload.name, ...figures, `${error.toExponential(0)}${isRight ? '' : ' WRONG'}`].join(' | ')} |`);
  if (!isRight) process.exitCode = 1;
}
