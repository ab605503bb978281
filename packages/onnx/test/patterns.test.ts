import { wasm } from '@tensorloom/backend-wasm';
import { init, registerBackend } from '@tensorloom/core';
import { testPatterns } from './patterns.suite.js';

registerBackend(wasm());
testPatterns(await init());
