import { describe } from '../data/arguments.js';
import { ArgumentError } from '../data/errors.js';

/**
 * `op`, refusing more than `most` arguments. JavaScript would drop the rest without a word, and with them what the caller
 * meant. It still serves as the callback of an array's `map` or `reduce`, whose index must not be taken for an axis.
 */
export function withArity<Op extends (...args: never[]) => unknown>(name: string, most: number, op: Op): Op {
  const call = op as unknown as (...args: unknown[]) => unknown;
  const checked = (...args: unknown[]) => {
    const given = args.length >= 3 && isCallback(args, most) ? args.slice(0, -2) : args;
    if (given.length > most) refuseExtra(checked.name, most, given);
    return call(...given);
  };
  return Object.defineProperty(checked, 'name', { value: name }) as unknown as Op;
}

/** `withArity` for an op that `methods.ts` names after its export, so that no bundle spells each name twice. */
export function method<Op extends (...args: never[]) => unknown>(most: number, op: Op): Op {
  return withArity('', most, op);
}

/** Whether the arguments end with an item, its index and its array. Plain numbers could look so, as in `randint`. */
function isCallback(args: readonly unknown[], most: number): boolean {
  const array = args[args.length - 1];
  if (!Array.isArray(array)) return false;
  const [item, index] = args.slice(-3);
  return typeof index === 'number' && Object.is(array[index], item) && (typeof item === 'object' || args.length > most);
}

const REMEDIES: Record<string, string | undefined> = {
  add: 'To scale b, write a.add(b.mul(alpha)).',
  sub: 'To scale b, write a.sub(b.mul(alpha)).',
  cumSum: 'For a reversed sum, flip x before and after. For an exclusive one, subtract x.',
  div: 'To round the quotient, use floorDiv or trunc.',
  flip: 'Give several axes as a list, as in flip([0, 1]).',
  matmul: 'To transpose a factor, use gemm(a, b, { transposeA, transposeB }).',
  permute: 'Give the axes as a list, as in permute([1, 0]).',
  reshape: 'Give the shape as a list, as in reshape([2, 3]).',
  round: 'To keep decimals, multiply by a power of ten first, and divide afterwards.',
  squeeze: 'Give several axes as a list, as in squeeze([0, 1]).',
  variable: 'For state that is not trained, use buffer(t) from @tensorloom/nn.',
};

function refuseExtra(name: string, most: number, args: readonly unknown[]): void {
  const extra = args.slice(most).find((arg) => arg !== undefined);
  if (extra === undefined) return;
  const takes = most === 1 ? 'one argument' : `at most ${most} arguments`;
  throw new ArgumentError(
    `${name}: ${describe(extra)} would be ignored, as ${name} takes ${takes} (a method's tensor counts as the first). ` +
      (REMEDIES[name] ?? 'Leave it out.'),
  );
}
