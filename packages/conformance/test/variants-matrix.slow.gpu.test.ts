import { keepSubgroupMatrices } from '../../../test/thorough.js';
import { describeVariants, needsMatrices } from './variants.js';

keepSubgroupMatrices();
describeVariants(needsMatrices);
