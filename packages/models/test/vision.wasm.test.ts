import { wasm } from '@tensorloom/backend-wasm';
import { getDevice, registerBackend } from '@tensorloom/core';
import { describeTinyVision } from './vision.suite.js';

registerBackend(wasm());
describeTinyVision(await getDevice('wasm'));
