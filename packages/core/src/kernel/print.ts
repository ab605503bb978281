import type { Expression, ScalarOp } from './expression.js';

/** What the leaves of an expression are called. */
export interface LeafNames {
  readonly input: readonly string[];
  readonly position: readonly string[];
  readonly scalar: readonly string[];
}

const INFIX: Partial<Record<ScalarOp, string>> = {
  add: '+',
  sub: '-',
  mul: '*',
  div: '/',
  and: '&',
  or: '|',
  xor: '^',
  equal: '==',
  less: '<',
  lessEqual: '<=',
};

/** A longer part gets a name and a line of its own. */
const LONGEST_PART = 60;

/** An expression for people to read: a line for each part that is long, used twice or `stored`, and then `name = …`. */
export function printExpression(
  name: string,
  expression: Expression,
  leaves: LeafNames,
  stored: ReadonlyMap<number, string>,
): string[] {
  const uses = expression.map(() => 0);
  for (const node of expression) if ('args' in node) for (const arg of node.args) uses[arg]++;

  const lines: string[] = [];
  const parts: { text: string; isInfix?: boolean }[] = [];
  const enclosed = (arg: number) => (parts[arg].isInfix ? `(${parts[arg].text})` : parts[arg].text);
  for (const [index, node] of expression.entries()) {
    if (node.op === 'constant') parts.push({ text: String(node.value) });
    else if (node.op === 'accumulator') parts.push({ text: node.second ? 'acc2' : 'acc' });
    else if ('index' in node) parts.push({ text: leaves[node.op][node.index] });
    else {
      const symbol = INFIX[node.op];
      const text = symbol
        ? node.args.map(enclosed).join(` ${symbol} `)
        : `${node.op === 'cast' ? node.type : node.op}(${node.args.map((arg) => parts[arg].text).join(', ')})`;
      const isNamed = !stored.has(index) && (uses[index] > 1 || (uses[index] === 1 && text.length > LONGEST_PART));
      parts.push(isNamed ? { text: `e${lines.length}` } : { text, isInfix: symbol !== undefined });
      if (isNamed) lines.push(`e${lines.length} = ${text}`);
    }
    const output = stored.get(index);
    if (!output) continue;
    lines.push(`${output} = ${parts[index].text}`);
    parts[index] = { text: output };
  }
  return [...lines, `${name} = ${parts[parts.length - 1].text}`];
}
