import { cpu } from '@tensorloom/backend-cpu';
import { describeUsualCases, type NamedCase } from './describe-cases.js';

/** A trial that expects nothing else is judged by running it on the reference, which here is the backend under test. */
const comparesWithItself = ({ trials }: NamedCase) => trials?.every(({ expected }) => expected === undefined);

// The group `large` expects the reference's own answer too, on fewer rows.
describeUsualCases(cpu(), (testCase) => !comparesWithItself(testCase) && testCase.group !== 'large');
