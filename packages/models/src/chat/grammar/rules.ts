import type { JsonSchema } from '../options.js';

/** With free white space a model could write it for ever, so JSON comes on one line. */
const SPACING = { whitespace_flexible: false, item_separator: ', ?', key_separator: ': ?' };

/** The part of a Lark grammar that matches JSON which fits any of the schemas. */
export function jsonRule(schemas: readonly JsonSchema[]): string {
  return `%json ${JSON.stringify({ anyOf: schemas, 'x-guidance': SPACING })}`;
}

/** A schema that can stand inside another, since its `$id` keeps `#` pointing at itself. */
export const standalone = (name: string, schema: JsonSchema): JsonSchema => ({ $id: `urn:schema:${name}`, ...schema });
