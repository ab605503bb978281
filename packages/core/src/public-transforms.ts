// JAX gives these options, such as `reverse` and `argnums`. To drop one without a word would give a wrong result.

import { withArity } from './ops/arity.js';
import * as rows from './transforms/jacobian.js';
import * as forward from './transforms/jvp.js';
import * as loop from './transforms/scan.js';

export const hessian = /* @__PURE__ */ withArity('hessian', 1, rows.hessian);
export const jacobian = /* @__PURE__ */ withArity('jacobian', 1, rows.jacobian);
export const jvp = /* @__PURE__ */ withArity('jvp', 3, forward.jvp);
export const scan = /* @__PURE__ */ withArity('scan', 3, loop.scan);
