type Schema = Record<string, unknown>;

/** Tightens all the parts of one schema, in place, where llguidance's grammar for them would let a wrong value through. */
export function narrow(nodes: readonly Schema[]): void {
  for (const node of nodes) {
    excludeBound(node, 'exclusiveMinimum', 'minimum', node.maximum ?? node.exclusiveMaximum);
    excludeBound(node, 'exclusiveMaximum', 'maximum', node.minimum ?? node.exclusiveMinimum);
    // The grammar takes a leap second in any minute.
    if (node.format === 'time' || node.format === 'date-time') node.pattern ??= '^[^:]*:[0-9]{2}:[0-5]';
  }
  if (!nodes.some(isMerged)) nodes.forEach(close);
}

/** The grammar takes a whole exclusive bound for an inclusive one if the other bound is less than 1 away. */
function excludeBound(node: Schema, exclusive: string, inclusive: string, other: unknown): void {
  const bound = node[exclusive];
  if (typeof bound !== 'number' || typeof other !== 'number' || inclusive in node) return;
  const gap = other - bound;
  if (!Number.isInteger(bound) || gap === 0 || Math.abs(gap) >= 1) return;
  const digits = Math.min(3 - Math.floor(Math.log10(Math.abs(gap))), 20);
  node[inclusive] = Number((bound + Math.sign(gap) * 10 ** -digits).toFixed(digits));
}

/** Whether some value answers to this schema and to another at once, which may name other properties. */
function isMerged(node: Schema): boolean {
  const count = (keys: string[]) => keys.filter((key) => key in node).length;
  const own = count(['properties', 'required', 'additionalProperties', 'minProperties', 'items', 'prefixItems']);
  return (
    count(['anyOf', '$ref', 'const', 'enum']) + Math.min(own, 1) > 1 ||
    count(['allOf', 'oneOf', 'patternProperties']) > 0
  );
}

/**
 * Lets an object have only the properties that it lists, unless it says otherwise. Small models would go on making up more,
 * and the grammar would take a listed name that is spelled with escapes for another, which may have any value.
 */
function close(node: Schema): void {
  const names = Object.keys(node.properties ?? {});
  const isListed = [node.required ?? []].flat().every((name) => names.includes(name as string));
  if (node.properties && isListed) node.additionalProperties ??= false;
}
