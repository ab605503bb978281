import { webgpu } from '@tensorloom/backend-webgpu';
import { describeConformance } from '@tensorloom/conformance/vitest';

describeConformance(webgpu());
// Another seed, since it is no more work and tries other values and chains.
describeConformance(webgpu({ name: 'webgpu-baseline', features: [], limits: 'default' }), { seed: 1 });
