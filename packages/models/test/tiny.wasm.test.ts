import { wasm } from '@tensorloom/backend-wasm';
import { getDevice, registerBackend } from '@tensorloom/core';
import { describeTinyBert } from './bert.suite.js';
import { describeTinyLanguageModels } from './tiny.suite.js';
import { describeTinyWhisper } from './whisper.suite.js';

registerBackend(wasm({ threads: 2 }));
// A device of its own, whose counts do not move when the garbage of the other tests is collected.
registerBackend(wasm({ name: 'wasm-speech', threads: 2 }));
const device = await getDevice('wasm');
await describeTinyLanguageModels(device);
await describeTinyBert(device);
await describeTinyWhisper(await getDevice('wasm-speech'));
