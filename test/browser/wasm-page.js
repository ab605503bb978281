// Runs in the browser, as a user's own module would.
import { wasm } from '@tensorloom/backend-wasm';
import { runConformance } from '@tensorloom/conformance';
import { init, listBackends, ones, registerBackend } from '@tensorloom/core';

export async function start(options) {
  registerBackend(wasm(options));
  const device = await init().catch(() => undefined);
  if (!device) return { reason: listBackends()[0].reason };
  const x = ones([256, 256]).add(1);
  return { ...device.info, answer: x.matmul(x).mean().dataSync()[0] };
}

export async function conform(options, selection) {
  const { adapter, passed, results } = await runConformance(wasm(options), selection);
  return { adapter, passed, failures: results.filter(({ status }) => status === 'failed') };
}
