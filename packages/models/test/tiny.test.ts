import { cpu } from '@tensorloom/backend-cpu';
import { init, registerBackend } from '@tensorloom/core';
import { THOROUGH } from '../../../test/thorough.js';
import { describeTinyBert } from './bert.suite.js';
import { describeFamilies } from './families.suite.js';
import { describeTinyLanguageModels } from './tiny.suite.js';

registerBackend(cpu());
const device = await init();
await describeTinyLanguageModels(device);
await describeTinyBert(device);
describeFamilies(device, THOROUGH);
