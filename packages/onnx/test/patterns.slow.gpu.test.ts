import { webgpu } from '@tensorloom/backend-webgpu';
import { init, registerBackend } from '@tensorloom/core';
import { testPatterns } from './patterns.suite.js';

registerBackend(webgpu());
testPatterns(await init());
