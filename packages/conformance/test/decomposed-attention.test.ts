// The reference has a kernel for attention. A backend without one gets core's decomposition, which must agree with it.
import { CASES, describeCases } from './describe-cases.js';
import { wrapped } from './wrap.js';

describeCases(
  wrapped(({ offers }) => ({ offers: { ...offers, attention: undefined } }), 'decomposed'),
  CASES.filter(({ name }) => /^(attention|pytorch)\/attention\/float32\//.test(name) && !name.includes('gradient')),
);
