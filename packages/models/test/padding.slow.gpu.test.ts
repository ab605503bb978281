import { webgpu } from '@tensorloom/backend-webgpu';
import { init, registerBackend } from '@tensorloom/core';
import { describePadding } from './padding.suite.js';

registerBackend(webgpu());
await describePadding(await init());
