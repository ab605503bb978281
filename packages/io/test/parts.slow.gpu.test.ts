import { webgpu } from '@tensorloom/backend-webgpu';
import { describeParts } from './parts.suite.js';

await describeParts(webgpu, { converts: true });
