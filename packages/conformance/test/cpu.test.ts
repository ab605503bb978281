import { cpu } from '@tensorloom/backend-cpu';
import { describeConformance } from '@tensorloom/conformance/vitest';

describeConformance(cpu());
