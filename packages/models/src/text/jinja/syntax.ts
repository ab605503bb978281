import { parse, tokenize } from '@huggingface/jinja';
import { TESTS } from './filters.js';

// The library parses, and these are its nodes. Its interpreter is not used, since it gives values JavaScript's meanings.

type Name = { type: 'Identifier'; value: string };
type Call = { type: 'CallExpression'; callee: Expression; args: Argument[] };
export type Filter = Name | (Call & { callee: Name });
export type Parameter = Name | { type: 'KeywordArgumentExpression'; key: Name; value: Expression };
export type Argument =
  Expression | Parameter | { type: 'SpreadExpression' | 'KeywordSpreadExpression'; argument: Expression };
type Slice = { type: 'SliceExpression'; start?: Expression; stop?: Expression; step?: Expression };

export type Expression =
  | Name
  | Call
  | { type: 'StringLiteral'; value: string }
  | { type: 'IntegerLiteral' | 'FloatLiteral'; value: number }
  | { type: 'ArrayLiteral' | 'TupleLiteral'; value: Expression[] }
  | { type: 'ObjectLiteral'; value: Map<Expression, Expression> }
  | { type: 'MemberExpression'; object: Expression; property: Expression | Slice; computed: boolean }
  | { type: 'FilterExpression'; operand: Expression; filter: Filter }
  | { type: 'UnaryExpression'; operator: { value: string }; argument: Expression }
  | { type: 'BinaryExpression'; operator: { value: string }; left: Expression; right: Expression }
  | { type: 'SelectExpression'; lhs: Expression; test: Expression }
  | { type: 'Ternary'; condition: Expression; trueExpr: Expression; falseExpr: Expression };

export type Loop = {
  type: 'For';
  loopvar: Expression;
  iterable: Expression;
  body: Statement[];
  defaultBlock: Statement[];
};

export type Statement =
  | Expression
  | Loop
  | { type: 'If'; test: Expression; body: Statement[]; alternate: Statement[] }
  | { type: 'Set'; assignee: Expression; value: Expression | null; body: Statement[] }
  | { type: 'Macro'; name: Name; args: Parameter[]; body: Statement[] }
  | { type: 'CallStatement'; call: Call; callerArgs: Parameter[] | null; body: Statement[] }
  | { type: 'FilterStatement'; filter: Filter; body: Statement[] }
  | { type: 'Break' }
  | { type: 'Continue' }
  | { type: 'Comment' };

type Token = ReturnType<typeof tokenize>[number];

export function parseTemplate(source: string): Statement[] {
  // Python's Jinja reads any line end as \n, and Git on Windows rewrites them.
  const tokens = tokenize(source.replace(/\r\n?/g, '\n'), { lstrip_blocks: true, trim_blocks: true });
  return parse(withTestsAsFilters(tokens)).body as Statement[];
}

/** The parser knows no test with an argument, so `x is not eq(y)` is handed to it as a filter named `is not eq`. */
function withTestsAsFilters(tokens: Token[]): Token[] {
  const isWord = (at: number, word: string) => tokens[at]?.type === 'Identifier' && tokens[at].value === word;
  const result: Token[] = [];
  for (let at = 0; at < tokens.length; at++) {
    if (!isWord(at, 'is') || tokens[at - 1].type === 'Dot') {
      result.push(tokens[at]);
      continue;
    }
    const isNegated = isWord(at + 1, 'not');
    at += isNegated ? 2 : 1;
    const test = tokens[at].value;
    result.push({ type: 'Pipe', value: '|' }, { type: 'Identifier', value: `is ${isNegated ? 'not ' : ''}${test}` });
    // An argument that is a word, a literal or a flat list needs no brackets.
    if (TESTS[test]?.length === 2 && tokens[at + 1].type !== 'OpenParen') {
      const start = ++at;
      while (tokens[start].type === 'OpenSquareBracket' && tokens[at].type !== 'CloseSquareBracket') at++;
      result.push({ type: 'OpenParen', value: '(' }, ...tokens.slice(start, at + 1), {
        type: 'CloseParen',
        value: ')',
      });
    }
  }
  return result;
}
