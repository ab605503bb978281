import { describeBaseline } from './baseline.js';

describeBaseline('attention');
