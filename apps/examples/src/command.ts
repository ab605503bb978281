import { parseArgs } from 'node:util';
import { table } from './table.js';

/** One thing that `npm start --` can do. It fails by throwing. */
export interface Command {
  summary: string;
  run(args: string[], name: string): Promise<void>;
}

/** The command ran and failed: one line on stderr, and exit code 1. */
export class CommandError extends Error {}

/** The command line is wrong: one line on stderr, and exit code 2. */
export class UsageError extends CommandError {}

/** What a flag's value may be. */
export interface ValueType<T> {
  /** Stands for the value in the help. */
  placeholder: string;
  /** Completes the sentence "--flag takes …". */
  expected: string;
  /** Gives `undefined` for text that is not such a value. */
  parse(text: string): T | undefined;
}

interface Flag<T = unknown> {
  type: ValueType<T>;
  help: string;
  default?: T;
  required?: true;
  /** Its value is the list of all that were given. */
  repeats?: true;
  /** It is given as a bare word, without its name. */
  positional?: true;
}

type Parsed<F extends Flag> = ReturnType<F['type']['parse']>;

type Values<Flags extends Record<string, Flag>> = {
  [Name in keyof Flags]: Flags[Name] extends { repeats: true }
    ? NonNullable<Parsed<Flags[Name]>>[]
    : Flags[Name] extends { default: unknown } | { required: true }
      ? NonNullable<Parsed<Flags[Name]>>
      : Parsed<Flags[Name]>;
};

export function text(placeholder: string): ValueType<string> {
  return { placeholder, expected: 'a value that is not empty', parse: (value) => value || undefined };
}

export function oneOf<Name extends string>(...names: Name[]): ValueType<Name> {
  const parse = (value: string) => names.find((name) => name === value);
  return { placeholder: names.join('|'), expected: names.join(' or '), parse };
}

export function integer({ min }: { min: number }): ValueType<number> {
  return numeric('N', `a whole number, ${min} or more`, (value) => Number.isSafeInteger(value) && value >= min);
}

export function decimal({ min }: { min: number }): ValueType<number> {
  return numeric('X', `a number, ${min} or more`, (value) => Number.isFinite(value) && value >= min);
}

function numeric(placeholder: string, expected: string, accepts: (value: number) => boolean): ValueType<number> {
  return {
    placeholder,
    expected,
    parse: (value) => (value.trim() && accepts(Number(value)) ? Number(value) : undefined),
  };
}

/** A command whose flags are parsed, checked and explained by `--help` from one description. */
export function defineCommand<Flags extends Record<string, Flag>>(definition: {
  summary: string;
  flags: Flags;
  run(values: Values<Flags>): Promise<void>;
}): Command {
  const { summary, flags, run } = definition;
  return {
    summary,
    async run(args, name) {
      const tokens = tokenize(args, flags);
      if (tokens.some((token) => token.kind === 'option' && token.name === 'help')) {
        const words = [name, ...positionalsOf(flags).map((each) => labelOf(each, flags[each]))].join(' ');
        return console.log(`Usage: npm start -- ${words} [flags]\n\n${summary}\n\n${describeFlags(flags)}`);
      }
      await run(readValues(tokens, flags) as Values<Flags>);
    },
  };
}

function tokenize(args: string[], flags: Record<string, Flag>) {
  const options = Object.fromEntries(Object.keys(flags).map((name) => [name, { type: 'string' } as const]));
  const help = { type: 'boolean', short: 'h' } as const;
  // Strict parsing would refuse a value that begins with a dash, as a prompt may.
  return parseArgs({ args, options: { ...options, help }, strict: false, tokens: true }).tokens;
}

function readValues(tokens: ReturnType<typeof tokenize>, flags: Record<string, Flag>): Record<string, unknown> {
  const values: Record<string, unknown> = {};
  const unfilled = positionalsOf(flags);
  for (const token of tokens) {
    if (token.kind === 'option-terminator') continue;
    const given = token.value ?? '';
    if (token.kind === 'option' && (!Object.hasOwn(flags, token.name) || flags[token.name].positional)) {
      throw new UsageError(`Unknown flag ${token.rawName}. --help lists them.`);
    }
    const name = token.kind === 'option' ? token.name : unfilled.shift();
    if (name === undefined) throw new UsageError(`Unexpected argument '${given}'. A value with spaces needs quotes.`);
    const { type, repeats } = flags[name];
    const value = type.parse(given);
    if (value === undefined)
      throw new UsageError(`${labelOf(name, flags[name])} takes ${type.expected}; got '${given}'.`);
    values[name] = repeats ? [values[name] ?? [], value].flat() : value;
  }
  for (const [name, flag] of Object.entries(flags)) {
    values[name] ??= flag.repeats ? [] : flag.default;
    if (flag.required && values[name] === undefined) throw new UsageError(`${labelOf(name, flag)} is required.`);
  }
  return values;
}

function positionalsOf(flags: Record<string, Flag>): string[] {
  return Object.keys(flags).filter((name) => flags[name].positional);
}

function labelOf(name: string, { positional, type }: Flag): string {
  return positional ? type.placeholder : `--${name}`;
}

function describeFlags(flags: Record<string, Flag>): string {
  const rows = Object.entries(flags).map(([name, flag]) => {
    const note = flag.required ? ' (required)' : flag.default === undefined ? '' : ` (default: ${flag.default})`;
    return [flag.positional ? flag.type.placeholder : `--${name} ${flag.type.placeholder}`, flag.help + note];
  });
  return table([...rows, ['--help', 'Show this help']]);
}
