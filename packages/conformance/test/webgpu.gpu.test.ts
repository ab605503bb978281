import { webgpu } from '@tensorloom/backend-webgpu';
import { describeConformance } from '@tensorloom/conformance/vitest';

describeConformance(webgpu());
