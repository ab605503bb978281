import { webgpu } from '@tensorloom/backend-webgpu';
import { init, registerBackend } from '@tensorloom/core';
import { runs, testFollowsPeft } from './fine-tuning.suite.js';

registerBackend(webgpu());
testFollowsPeft(await init(), runs[0], true);
