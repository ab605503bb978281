// Draws the README's chart from the tables of docs/performance.md. Run it with `node scripts/headline-chart.js`.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { root } from './programs.js';

export const CHART_PATH = join(root, 'docs/images/headline.svg');

/** Every row of the table that begins so is drawn if it has a yardstick, whoever leads. */
const MODELS_HEAD = '| Work, tokens/s |';
const OURS = 'Tensorloom';
const YARDSTICKS = ['llama.cpp', 'PyTorch CUDA'];

/** These follow, each drawn from the table row that begins with `row`. */
const PEER_PANELS = [
  { title: 'Causal attention, 8 × 4096 × 64, float32', unit: 'WebGPU, TFLOP/s', row: 'causal 8×4096×64 f32' },
  {
    title: 'A training step of a 6-layer GPT',
    unit: 'WebGPU, ms: less is better',
    row: 'a step of a GPT',
    peers: ['TF.js'],
  },
  { title: 'Attention, 8 × 512 × 64, float32', unit: 'Wasm on one thread, GFLOP/s', row: 'attention 8×512×64' },
];
const PEERS = ['jax-js', 'TF.js', 'ONNX Runtime'];
const [COLUMNS, PANEL_WIDTH, MARGIN] = [3, 290, 20];
const [LABEL_WIDTH, BAR_LENGTH, LINE] = [98, 124, 18];

const STYLE = `
text { font: 12px system-ui, Helvetica, Arial, sans-serif; fill: #1f2328 } .strong { font-weight: bold } .muted { fill: #59636e }
.page { fill: #fff; stroke: #d1d9e0 } .ours { fill: #0969da } .peer { fill: #98a3af }
@media (prefers-color-scheme: dark) {
  text { fill: #f0f6fc } .muted { fill: #9198a1 } .page { fill: #0d1117; stroke: #3d444d } .ours { fill: #4493f8 } .peer { fill: #656c76 }
}`;

/**
 * A bar's figure is as it is written, or absent where the contender cannot do the work.
 * @typedef {{ name: string, figure?: string }} Bar
 * @typedef {{ title: string, unit: string, bars: Bar[] }} Panel
 */

/** @param {string} line */
const cellsOf = (line) => line.split('|').map((cell) => cell.trim());

/**
 * @param {string[]} lines
 * @param {string} start
 */
function placeOf(lines, start) {
  const place = lines.findIndex((line) => line.startsWith(start));
  if (place < 0) throw new Error(`docs/performance.md has no line that begins with '${start}'`);
  return place;
}

/**
 * @param {string[]} lines
 * @param {number} place
 * @param {string[]} names
 * @returns {Bar[]}
 */
function barsOf(lines, place, names) {
  const rule = lines.slice(0, place).findLastIndex((line) => /^\| ?--/.test(line));
  const [head, cells] = [lines[rule - 1], lines[place]].map(cellsOf);
  return names.map((name) => ({ name, figure: /\d+([,.]\d+)*/.exec(cells[head.indexOf(name)])?.[0] }));
}

/** @param {string[]} lines */
function modelPanels(lines) {
  /** @type {Panel[]} */
  const panels = [];
  for (let place = placeOf(lines, MODELS_HEAD) + 2; lines[place]?.startsWith('|'); place++) {
    const bars = barsOf(lines, place, [OURS, ...YARDSTICKS]).filter(({ figure }) => figure);
    const [title, work] = cellsOf(lines[place])[1].split(', ');
    if (bars.length > 1) panels.push({ title, unit: `${work}, tokens/s`, bars });
  }
  return YARDSTICKS.flatMap((yardstick) => panels.filter(({ bars }) => bars[1].name === yardstick));
}

/** @param {Bar[]} bars */
function drawBars(bars) {
  const values = bars.map(({ figure = '0' }) => Number(figure.replaceAll(',', '')));
  return bars.map(({ name, figure }, index) => {
    const y = (index + 2) * LINE;
    const [bar, words] = name === OURS ? ['ours', 'strong'] : ['peer', 'muted'];
    const length = figure ? Math.max(1, Math.round((BAR_LENGTH * values[index]) / Math.max(...values))) : 0;
    return (
      `<text y="${y}" class="${words}">${name}</text>` +
      `<rect x="${LABEL_WIDTH}" y="${y - 11}" width="${length}" height="13" rx="2" class="${bar}"/>` +
      `<text x="${LABEL_WIDTH + length + 5}" y="${y}" class="${words}">${figure ?? 'not offered'}</text>`
    );
  });
}

export function drawChart(page = readFileSync(join(root, 'docs/performance.md'), 'utf8')) {
  const lines = page.split(/\r?\n/);
  const peerPanels = PEER_PANELS.map(({ row, peers = PEERS, ...words }) => ({
    ...words,
    bars: barsOf(lines, placeOf(lines, `| ${row}`), [OURS, ...peers]),
  }));
  const width = COLUMNS * PANEL_WIDTH + MARGIN;
  const parts = [];
  let height = MARGIN;
  for (const panels of [modelPanels(lines), peerPanels]) {
    while (panels.length > 0) {
      const across = panels.splice(0, COLUMNS);
      for (const [column, { title, unit, bars }] of across.entries()) {
        parts.push(
          `<g transform="translate(${MARGIN + column * PANEL_WIDTH} ${height + 10})">`,
          `<text class="strong">${title}</text><text y="15" class="muted">${unit}</text>`,
          ...drawBars(bars),
          '</g>',
        );
      }
      height += (Math.max(...across.map(({ bars }) => bars.length)) + 3) * LINE;
    }
  }
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img">`,
    `<title>Tensorloom beside llama.cpp, PyTorch and its JavaScript peers</title><style>${STYLE}</style>`,
    `<rect x="0.5" y="0.5" width="${width - 1}" height="${height - 1}" rx="10" class="page"/>`,
    ...parts,
    '</svg>\n',
  ].join('\n');
}

if (process.argv[1] === fileURLToPath(import.meta.url)) writeFileSync(CHART_PATH, drawChart());
