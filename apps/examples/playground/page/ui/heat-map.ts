import type { AttentionMaps } from '../../protocol.js';
import { type Child, h } from './dom.js';
import { asGrid } from './grid.js';

/** Most weights are small, so the colour follows their square root. */
const strengthOf = Math.sqrt;

function weightAt({ tokens, weights }: AttentionMaps, head: number, query: number, key: number): number {
  return weights[(head * tokens.length + query) * tokens.length + key];
}

/** Shows what would be blank, such as the joiner inside an emoji. */
function spell(token: string): string {
  const codeOf = (character: string) => character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0');
  return token
    .replace(/^ +$/, (spaces) => '·'.repeat(spaces.length))
    .replaceAll('\n', '↵')
    .replace(/[\p{Control}\p{Default_Ignorable_Code_Point}]/gu, (character) => `U+${codeOf(character)}`);
}

/** One head in small, a pixel for each weight. Only its opacity is drawn, so the style sheet chooses the colour. */
export function thumbnail(maps: AttentionMaps, head: number): HTMLElement {
  const { length } = maps.tokens;
  const image = new ImageData(length, length);
  for (let pixel = 0; pixel < length * length; pixel++) {
    image.data[4 * pixel + 3] = 255 * strengthOf(maps.weights[head * length * length + pixel]);
  }
  const canvas = h('canvas', { width: length, height: length });
  canvas.getContext('2d')?.putImageData(image, 0, 0);
  const ink = h('span');
  ink.style.maskImage = `url(${canvas.toDataURL()})`;
  return h('span', { class: 'thumbnail' }, ink);
}

/** One head as a table, so that a screen reader has its numbers too. `onPoint` hears of the cell under the pointer or the focus. */
export function heatTable(maps: AttentionMaps, head: number, onPoint: (description: Child) => void): HTMLElement {
  const labels = maps.tokens.map(spell);
  // Each label is set apart, or one that runs from right to left would take its neighbours along.
  const label = (token: number) => h('bdi', {}, labels[token]);
  const quoted = (token: number) => ['“', label(token), '”'];
  const cell = (query: number, key: number) => {
    const weight = weightAt(maps, head, query, key);
    const element = h('td', { class: weight === 0 ? 'masked' : undefined }, weight.toFixed(3));
    element.style.setProperty('--strength', `${100 * strengthOf(weight)}%`);
    element.onpointerenter = element.onfocus = () =>
      onPoint([quoted(query), ' gives ', quoted(key), ' a weight of ', h('strong', {}, weight.toFixed(3))]);
    return element;
  };
  const keys = h(
    'tr',
    {},
    h('td'),
    labels.map((_, key) => h('th', { scope: 'col' }, label(key))),
  );
  const rows = labels.map((_, query) =>
    h(
      'tr',
      {},
      h('th', { scope: 'row' }, label(query)),
      labels.map((_, key) => cell(query, key)),
    ),
  );
  const hasWords = labels.some((text) => [...text].length > 1);
  const attributes = { class: hasWords ? 'heat words' : 'heat', 'aria-label': `Weights of head ${head + 1}` };
  const table = h('table', attributes, h('thead', {}, keys), h('tbody', {}, rows));
  table.style.setProperty('--tokens', String(labels.length));
  return asGrid(table);
}
