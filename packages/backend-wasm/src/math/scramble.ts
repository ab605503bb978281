import { SCRAMBLE } from '@tensorloom/core/backend';
import type { Uints } from '../assembler/numbers.js';

/** The hash behind core's random numbers. */
export function scramble(words: Uints): Uints {
  return SCRAMBLE.reduce((x, [shift, factor]) => x.xor(x.shiftRight(shift)).mul(factor), words);
}
