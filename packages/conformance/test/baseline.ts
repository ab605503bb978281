import { webgpu } from '@tensorloom/backend-webgpu';
import { describeConformance } from '@tensorloom/conformance/vitest';

/** Between them they hold every case. Each has a file, so that several cores can share the suite. */
const PARTS = {
  attention: /^attention\//,
  products: /^(linalg|quantized|large)\//,
  others: /^(?!(attention|linalg|quantized|large)\/)/,
};

/** Runs a part of the suite with what every WebGPU device has: no features, and the default limits. */
export function describeBaseline(part: keyof typeof PARTS): void {
  const plugin = webgpu({ name: 'webgpu-baseline', features: [], limits: 'default' });
  // Not the other tier's seed, since another is no more work and tries other values and chains.
  describeConformance(plugin, { filter: PARTS[part], seed: 1 });
}
