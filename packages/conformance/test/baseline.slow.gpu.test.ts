import { describeBaseline } from './baseline.js';

await describeBaseline('slow');
