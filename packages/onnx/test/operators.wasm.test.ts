import { wasm } from '@tensorloom/backend-wasm';
import { init, registerBackend } from '@tensorloom/core';
import { testOperators } from './operators.suite.js';

registerBackend(wasm());
testOperators(await init());
