import fc from 'fast-check';

// Arbitraries that damage a good file. Random bytes would seldom get past a parser's first check.

const SNIPPETS = [
  '',
  '-',
  '0',
  '9999999999',
  '1e999',
  '.5',
  '"',
  "'",
  ',',
  '(',
  ')',
  '[',
  '{',
  '}',
  '\0',
  '\xff\xff\xff\xff',
];

/** `file` with a few runs of bytes overwritten, replaced, or cut off. */
export function damagedBytes(file) {
  const edit = fc.record({
    kind: fc.constantFrom('overwrite', 'overwrite', 'overwrite', 'replace', 'cut'),
    at: fc.noBias(fc.nat(file.length - 1)),
    bytes: fc.oneof(
      fc.uint8Array({ minLength: 1, maxLength: 4 }),
      fc.constantFrom(...SNIPPETS.map((text) => Buffer.from(text, 'latin1'))),
    ),
  });
  const apply = (whole, { kind, at, bytes }) => {
    const rest = whole.subarray(at + (kind === 'overwrite' ? bytes.length : 1));
    return Buffer.concat([whole.subarray(0, at), ...(kind === 'cut' ? [] : [bytes, rest])]);
  };
  return fc.array(edit, { minLength: 1, maxLength: 3 }).map((edits) => edits.reduce(apply, file));
}

const STRANGE_VALUES = [
  ...['null', 'true', '0', '1', '-1', '0.5', '3', '4096', '2147483648', '9007199254740991', '1e999'],
  ...['""', '"constructor"', '"__proto__"', '"../x"', '"\\ud800"', '[]', '[null]', '[[]]', '[0,0]', '{}', '{"a":1}'],
  '['.repeat(20_000) + ']'.repeat(20_000),
];

/** The text of `value`, with one of its parts left out or replaced. Of a long list or table, only the start is touched. */
export function damagedJson(value) {
  const partsOf = (parent) =>
    Object.keys(Object(parent) === parent ? parent : {})
      .slice(0, Object.keys(parent ?? {}).length > 64 ? 2 : undefined)
      .flatMap((key) => [{ parent, key }, ...partsOf(parent[key])]);
  const parts = partsOf(value);
  const edit = fc.noBias(fc.tuple(fc.nat(parts.length - 1), fc.constantFrom(undefined, ...STRANGE_VALUES)));
  return edit.map(([index, text]) =>
    JSON.stringify(value, function (key, item) {
      return this === parts[index].parent && key === parts[index].key ? text && '<here>' : item;
    }).replace('"<here>"', () => text),
  );
}

/**
 * Requires of each input that `read` succeeds or throws one of `errors`, and that both happen: inputs that all fail or
 * all pass would show little.
 */
export async function fuzz(inputs, numRuns, read, errors = ['FormatError']) {
  const outcomes = new Set();
  const property = fc.asyncProperty(inputs, async (input) => {
    try {
      await read(input);
      outcomes.add('read');
    } catch (error) {
      if (!errors.includes(error.name)) throw error;
      outcomes.add('refused');
    }
  });
  await fc.assert(property, { seed: 1, numRuns });
  if (outcomes.size < 2) throw new Error(`Every input was ${[...outcomes]}`);
}
