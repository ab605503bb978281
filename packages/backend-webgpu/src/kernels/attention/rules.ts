import { attentionRules, attentionSizes, attentionWindow, byName, DROPOUT_BITS } from '@tensorloom/core/backend';
import { Counter, Reader } from '../../wgsl/operands.js';
import type { Shader } from '../../wgsl/shader.js';
import { vec4Of } from '../../wgsl/syntax.js';
import { PAGED_ROW } from './paging.js';
import { lastRowOf, loopsOf, placeOfRow, type Work } from './work.js';

/** Attention's options, as functions that every kernel calls. */
export interface Rules {
  /** The score for a product of q and k, -∞ if the key is hidden. */
  score(product: string, row: string, key: string): string;
  /** The same for a vec4 of neighbouring keys, from a multiple of four. Only rules made for quads have it. */
  scores(products: string, row: string, key: string): string;
  /** Whether the key is not hidden. A score cannot tell, since its product may be -∞ too. */
  sees(row: string, key: string): string;
  /** The slope of that score by the product. */
  slope(product: string): string;
  /** The weight, or zero if dropout takes it. */
  kept(weight: string, row: string, key: string): string;
  /** Runs `general`, unless every row sees all of the `keys` from `start` on, and their products only need a factor. */
  unlessPlain(keys: number, plain: (factor: string) => string, general: string): string;
}

/** Also declares `row_of`, whose `range` is the keys that a row may see by its position, `is_hidden` and `weight_of`. */
export function declareRules(shader: Shader, work: Work, keys: 'singly' | 'in quads'): Rules {
  const { kernel } = work;
  const { hasMask, hasSoftcap, hasDropout } = attentionRules(kernel);
  const keyAxis = loopsOf(shader, work).axis('keys');
  const mask = hasMask
    ? new Reader(shader, 'mask', byName(kernel.inputs).mask, kernel.shape, keys === 'in quads' ? keyAxis : undefined)
    : undefined;
  if (work.paging) shader.declare(PAGED_ROW);
  else declareRow(shader, work, mask);

  const scale = shader.namedScalar(kernel, 'scale', 'f32');
  const softcap = hasSoftcap ? shader.namedScalar(kernel, 'softcap', 'f32') : '';
  const bent = (product: string) => `tanh_f32(${product} * ${scale} / ${softcap})`;
  const [element, declared] = mask ? [', element', `, element: ${mask.type}`] : ['', ''];
  const maskAllows = mask?.type === 'bool' ? 'element' : '!is_hidden(element)';
  shader.declare(/* wgsl */ `fn sees(row: Row, key: u32${declared}) -> bool {
    return key >= row.range.x && key < row.range.y${mask ? ` && ${maskAllows}` : ''};
  }

  fn score_of(product: f32, row: Row, key: u32${declared}) -> f32 {
    var score = ${hasSoftcap ? `${bent('product')} * ${softcap}` : `product * ${scale}`};
    ${mask?.type === 'f32' ? 'score += element;' : ''}
    return select(minus_infinity(), score, sees(row, key${element}));
  }

  // Hidden keys are told by their bits, as no driver promises arithmetic on infinity.
  fn is_hidden(score: f32) -> bool {
    return bitcast<u32>(score) == bitcast<u32>(minus_infinity());
  }

  fn weight_of(score: f32, row_max: f32) -> f32 {
    return select(exp_weight(score - row_max), 0.0, is_hidden(score));
  }`);

  const maskAt = (reader: Reader, row: string, key: string) =>
    reader.load(reader.addresses.clamp(`${row}.mask_start + (${key}) * ${reader.addresses.stride(keyAxis)}`));
  const elementAt = (reader: Reader, row: string, key: string) =>
    reader.isAligned ? `${maskAt(reader, row, `(${key}) & ~3u`)}[(${key}) % 4u]` : maskAt(reader, row, key);
  const pair = (row: string, key: string) => `${row}, ${key}${mask ? `, ${elementAt(mask, row, key)}` : ''}`;
  if (keys === 'in quads') {
    const elements = mask?.isAligned
      ? maskAt(mask, 'row', 'key')
      : mask && vec4Of((i) => maskAt(mask, 'row', `key + ${i}u`));
    shader.declare(/* wgsl */ `fn scores_of(products: vec4f, row: Row, key: u32) -> vec4f {
      ${mask ? `let elements = ${elements};` : ''}
      return ${vec4Of((i) => `score_of(products[${i}], row, key + ${i}u${mask ? `, elements[${i}]` : ''})`)};
    }`);
  }
  if (hasDropout) {
    shader.declare(/* wgsl */ `fn kept(weight: f32, row: Row, key: u32) -> f32 {
      let draw = scramble(row.seed + scramble(key ^ ${shader.namedScalar(kernel, 'keySeed', 'u32')})) >> ${32 - DROPOUT_BITS}u;
      return select(0.0, weight, draw >= ${shader.namedScalar(kernel, 'leastKept', 'u32')});
    }`);
  }
  return {
    score: (product, row, key) => `score_of(${product}, ${pair(row, key)})`,
    sees: (row, key) => `sees(${pair(row, key)})`,
    scores: (products, row, key) => `scores_of(${products}, ${row}, ${key})`,
    slope: (product) => (hasSoftcap ? `${scale} * (1.0 - ${bent(product)} * ${bent(product)})` : scale),
    kept: (weight, row, key) => (hasDropout ? `kept(${weight}, ${row}, ${key})` : weight),
    unlessPlain: (count, plain, general) =>
      hasMask || hasSoftcap
        ? general
        : `if (start >= seen_by_all.x && start + ${count}u <= seen_by_all.y) {\n${plain(scale)}\n} else {\n${general}\n}`,
  };
}

/** From a query to the last key that causality lets it see, as an i32. It needs `key_count`. */
export function leadOf(shader: Shader, kernel: Work['kernel']): string {
  if (kernel.causal !== 'bottomRight') return '0';
  const lead = `i32(key_count) - i32(${shader.param('queries', attentionSizes(kernel).queries)})`;
  // A length below the number of queries is that of a padded row, which starts at its first key.
  return attentionRules(kernel).hasKeyLengths ? `max(0, ${lead})` : `(${lead})`;
}

/** Rows beyond the last stand for the last. */
function declareRow(shader: Shader, work: Work, mask?: Reader): void {
  const { kernel } = work;
  const { causal, hasDropout } = attentionRules(kernel);
  const { positions = [] } = kernel;
  const loops = loopsOf(shader, work);
  const index = loops.index({ queries: 'query' });
  const seed = () =>
    `scramble(u32(${new Counter(shader, 'row_number', positions[0]).at(index)}) ^ ${shader.namedScalar(kernel, 'rowSeed', 'u32')})`;
  shader.declare(/* wgsl */ `struct Row { range: vec2u, mask_start: u32, seed: u32 }

  fn row_of(head: u32, any_row: u32, key_count: u32) -> Row {
    let row = min(any_row, ${lastRowOf(shader, work)});
    ${placeOfRow(work)}
    ${loops.code}
    ${
      causal === 'none'
        ? 'let range = vec2(0u, key_count);'
        : `let end = u32(max(0, i32(query) + 1 + ${leadOf(shader, kernel)}));
          let range = vec2(end - min(end, ${shader.param('window', attentionWindow(kernel))}), min(end, key_count));`
    }
    return Row(range, ${mask?.addresses.of(index) ?? '0u'}, ${hasDropout ? seed() : '0u'});
  }`);
}
