import { describeBaseline } from './baseline.js';

describeBaseline('products');
