import { cpu } from '@tensorloom/backend-cpu';
import { itKnowsEveryOp, itTransformsEveryOp } from './transform-rules.js';

itKnowsEveryOp();
itTransformsEveryOp(cpu());
