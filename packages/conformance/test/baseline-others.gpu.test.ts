import { describeBaseline } from './baseline.js';

describeBaseline('others');
