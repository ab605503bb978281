import type { BoundOperand, Shape } from '@tensorloom/core/backend';
import { type Index, Reader, Writer } from '../../wgsl/operands.js';
import type { Shader } from '../../wgsl/shader.js';
import { SORT_KEYS } from '../../wgsl/sort-key.js';

// An entry is a vec2u: an element's key, by which it is sorted upwards, and its index in its row.

/** The entry that fills up a tile. It comes after any other. */
export const PADDING = 'vec2(0xffffffffu)';

/** Rows of entries over `shape`. */
export interface Entries {
  readonly shape: Shape;
  readonly keys: BoundOperand;
  readonly indices: BoundOperand;
}

/** What a pass reads: entries, or the elements themselves. */
export type Source = Entries | { readonly shape: Shape; readonly elements: BoundOperand; readonly descending: boolean };

/** What a pass writes. The last has no use for the keys. */
export type Destination = Omit<Entries, 'keys'> & Partial<Entries>;

export function lengthOf({ shape }: { shape: Shape }): number {
  return shape[shape.length - 1];
}

/** Gives the WGSL of the entry at a place of the row whose counters are `row`. */
export function readEntries(shader: Shader, source: Source, row: Index): (place: string) => string {
  const { shape } = source;
  if ('keys' in source) {
    const keys = new Reader(shader, 'keys', source.keys, shape);
    const indices = new Reader(shader, 'indices', source.indices, shape);
    return (place) => `vec2(${keys.at([...row, place])}, u32(${indices.at([...row, place])}))`;
  }
  const input = new Reader(shader, 'input', source.elements, shape);
  const flip = shader.param('flip', source.descending ? -1 : 0);
  shader.declare(`fn key_of(value: ${input.type}) -> u32 { return (${SORT_KEYS[input.type]}) ^ ${flip}; }`);
  return (place) => `vec2(key_of(${input.at([...row, place])}), ${place})`;
}

/** Gives the statements that store the variable `entry` at a place of the row. */
export function writeEntries(shader: Shader, to: Destination, row: Index): (place: string) => string {
  const indices = new Writer(shader, 'sorted_indices', to.indices, to.shape);
  const keys = to.keys && new Writer(shader, 'sorted_keys', to.keys, to.shape);
  return (place) => `${indices.at([...row, place], 'i32(entry.y)')} ${keys?.at([...row, place], 'entry.x') ?? ''}`;
}
