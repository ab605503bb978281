import { cpu } from '@tensorloom/backend-cpu';
import { describeConformance } from '@tensorloom/conformance/vitest';
import { onlyIfThorough } from '../../../test/thorough.js';

// These compare the reference with itself, and the other backends' runs compare it with them. None of those has float64.
onlyIfThorough(/^(attention|linalg|quantized|large|rows|backward)\/(?!.*float64)/);
describeConformance(cpu());
