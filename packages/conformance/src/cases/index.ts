import type { Case } from '../harness/case.js';
import { attentionCases } from './attention.js';
import { bfloat16Cases } from './bfloat16.js';
import { binaryCases } from './binary.js';
import { castCases } from './cast.js';
import { chainCases } from './chains.js';
import { checkCases } from './checks.js';
import { choiceCases } from './choice.js';
import { compileCases } from './compile.js';
import { compositeCases } from './composites.js';
import { contractCases } from './contract.js';
import { creationCases } from './creation.js';
import { deviceCases } from './device.js';
import { gradientCases } from './gradients.js';
import { indexingCases } from './indexing.js';
import { largeCases } from './large.js';
import { layerCases } from './layers.js';
import { layoutCases } from './layouts.js';
import { matmulCases } from './matmul.js';
import { orderCases } from './order.js';
import { pagedCases } from './paged.js';
import { projectionCases } from './projections.js';
import { pytorchCases } from './pytorch.js';
import { quantizedCases } from './quantized.js';
import { queueCases } from './queue.js';
import { reductionCases } from './reductions.js';
import { rowGradientCases } from './row-gradients.js';
import { rowCases } from './rows.js';
import { samplingCases } from './sampling.js';
import { scaledCases } from './scaled.js';
import { shapeCases } from './shapes.js';
import { stateCases } from './state.js';
import { transformCases } from './transforms.js';
import { unaryCases } from './unary.js';

/** From the ground up, so that the first failure is the likeliest cause of the rest. */
const GROUPS: Record<string, () => Iterable<Case>> = {
  device: deviceCases,
  create: creationCases,
  cast: castCases,
  unary: unaryCases,
  binary: binaryCases,
  layout: layoutCases,
  shape: shapeCases,
  reduce: reductionCases,
  order: orderCases,
  choice: choiceCases,
  index: indexingCases,
  linalg: matmulCases,
  quantized: quantizedCases,
  scaled: scaledCases,
  rows: rowCases,
  attention: attentionCases,
  paged: pagedCases,
  layer: layerCases,
  composite: compositeCases,
  sample: samplingCases,
  bfloat16: bfloat16Cases,
  contract: contractCases,
  pytorch: pytorchCases,
  state: stateCases,
  check: checkCases,
  compile: compileCases,
  projection: projectionCases,
  grad: gradientCases,
  backward: rowGradientCases,
  transform: transformCases,
  queue: queueCases,
  chain: chainCases,
  large: largeCases,
};

/** Every case, by name. */
export function allCases(): Map<string, Case> {
  const cases = new Map<string, Case>();
  for (const [group, casesOf] of Object.entries(GROUPS)) {
    for (const testCase of casesOf()) {
      const name = [group, testCase.op, testCase.dtype, testCase.topic].join('/');
      if (cases.has(name)) throw new Error(`Two conformance cases are named ${name}`);
      cases.set(name, testCase);
    }
  }
  return cases;
}
