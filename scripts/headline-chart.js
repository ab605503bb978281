// Draws the README's chart from the tables of docs/performance.md. Run it with `node scripts/headline-chart.js`.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { root } from './programs.js';

export const CHART_PATH = join(root, 'docs/images/headline.svg');

/** Each is drawn from the table row that begins with `row`. */
const PANELS = [
  { title: 'Causal attention, 8 × 4096 × 64, float32', unit: 'WebGPU, TFLOP/s', row: 'causal 8×4096×64 f32' },
  { title: 'The same in float16', unit: 'WebGPU, TFLOP/s', row: 'causal 8×4096×64 f16' },
  { title: 'GPT-2 small, decoding', unit: 'WebGPU, tokens/s', row: 'GPT-2 small at batch 1' },
  { title: 'A training step of a 6-layer GPT', unit: 'WebGPU, ms: less is better', row: 'a step of a GPT' },
  { title: 'matmul 4096³, float32', unit: 'WebGPU, TFLOP/s', row: '4096³ f32' },
  { title: 'Attention, 8 × 512 × 64, float32', unit: 'Wasm on one thread, GFLOP/s', row: 'attention 8×512×64' },
];
const CONTENDERS = ['Tensorloom', 'jax-js', 'TF.js', 'ONNX Runtime'];
const [COLUMNS, PANEL_WIDTH, PANEL_HEIGHT, MARGIN] = [3, 290, 128, 20];
const [LABEL_WIDTH, BAR_LENGTH, LINE] = [98, 134, 18];

const STYLE = `
text { font: 12px system-ui, Helvetica, Arial, sans-serif; fill: #1f2328 } .strong { font-weight: bold } .muted { fill: #59636e }
.page { fill: #fff; stroke: #d1d9e0 } .ours { fill: #0969da } .peer { fill: #98a3af }
@media (prefers-color-scheme: dark) {
  text { fill: #f0f6fc } .muted { fill: #9198a1 } .page { fill: #0d1117; stroke: #3d444d } .ours { fill: #4493f8 } .peer { fill: #656c76 }
}`;

/**
 * Each contender's figure as it is written, or nothing where it cannot do the work.
 * @param {string[]} lines
 * @param {string} row
 */
function figuresOf(lines, row) {
  const place = lines.findIndex((line) => line.startsWith(`| ${row}`));
  if (place < 0) throw new Error(`docs/performance.md has no row '${row}'`);
  const rule = lines.slice(0, place).findLastIndex((line) => line.startsWith('|--'));
  const [head, cells] = [rule - 1, place].map((index) => lines[index].split('|').map((cell) => cell.trim()));
  return CONTENDERS.map((name) => /\d+(\.\d+)?/.exec(cells[head.indexOf(name)])?.[0]);
}

/** @param {(string | undefined)[]} figures */
function bars(figures) {
  const longest = Math.max(...figures.map((figure) => Number(figure ?? 0)));
  return figures.map((figure, index) => {
    const y = (index + 2) * LINE;
    const [bar, words] = index === 0 ? ['ours', 'strong'] : ['peer', 'muted'];
    const length = figure ? Math.max(1, Math.round((BAR_LENGTH * Number(figure)) / longest)) : 0;
    return (
      `<text y="${y}" class="${words}">${CONTENDERS[index]}</text>` +
      `<rect x="${LABEL_WIDTH}" y="${y - 11}" width="${length}" height="13" rx="2" class="${bar}"/>` +
      `<text x="${LABEL_WIDTH + length + 5}" y="${y}" class="${words}">${figure ?? 'not offered'}</text>`
    );
  });
}

export function drawChart() {
  const lines = readFileSync(join(root, 'docs/performance.md'), 'utf8').split(/\r?\n/);
  const width = COLUMNS * PANEL_WIDTH + MARGIN;
  const height = Math.ceil(PANELS.length / COLUMNS) * PANEL_HEIGHT + MARGIN;
  const panels = PANELS.flatMap(({ title, unit, row }, index) => [
    `<g transform="translate(${MARGIN + (index % COLUMNS) * PANEL_WIDTH} ${MARGIN + 10 + Math.floor(index / COLUMNS) * PANEL_HEIGHT})">`,
    `<text class="strong">${title}</text><text y="15" class="muted">${unit}</text>`,
    ...bars(figuresOf(lines, row)),
    '</g>',
  ]);
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img">`,
    `<title>Tensorloom beside jax-js, TF.js and ONNX Runtime</title><style>${STYLE}</style>`,
    `<rect x="0.5" y="0.5" width="${width - 1}" height="${height - 1}" rx="10" class="page"/>`,
    ...panels,
    '</svg>\n',
  ].join('\n');
}

if (process.argv[1] === fileURLToPath(import.meta.url)) writeFileSync(CHART_PATH, drawChart());
