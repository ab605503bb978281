import { describeVariants, needsMatrices } from './variants.js';

describeVariants((variant) => !needsMatrices(variant));
