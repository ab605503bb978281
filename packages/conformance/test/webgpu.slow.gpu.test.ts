// The suite with all that the adapter offers. Most cases reach the same shaders as on the baseline, where all of them run.
import { webgpu } from '@tensorloom/backend-webgpu';
import { keepSubgroupMatrices } from '../../../test/thorough.js';
import { baseline } from './baseline.js';
import { chooseCases, linesOf } from './choose-cases.js';
import { CASES, describeUsualCases } from './describe-cases.js';
import { planShaders } from './plan-shaders.js';

/** These ask how the adapter's own matrix units round, overflow and treat NaN, which no source shows. */
const NUMERICAL_TOPICS = ['values', 'special', 'wide-sums'];

keepSubgroupMatrices();
const plugin = webgpu();
const known = new Set((await planShaders(baseline, CASES)).flatMap(({ shaders }) => shaders));
const knownLines = new Set([...known].flatMap(linesOf));
const differing = (await planShaders(plugin, CASES)).filter(({ shaders }) => shaders.some((each) => !known.has(each)));
const chosen = chooseCases(differing, ({ name, topic, shaders }) => [
  ...shaders.flatMap(linesOf).filter((line) => !knownLines.has(line)),
  ...(NUMERICAL_TOPICS.includes(topic) ? [name] : []),
]);
const names = new Set(chosen.map(({ name }) => name));

// The group `device` looks at the features and limits themselves.
describeUsualCases(plugin, ({ name, group }) => names.has(name) || group === 'device');
