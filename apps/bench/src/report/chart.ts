// One small bar chart for each row, each on its own scale. It paints its own background, so it reads on any page.
import type { Identity } from '../worker/protocol.js';
import { ceilingOf, type Entrant, ifRight, type Report, type Row } from './report.js';
import {
  ABOVE_CEILING,
  describeCell,
  describeRun,
  formatFigure,
  hasDoubtfulFigure,
  onOrOff,
  warningOf,
} from './wording.js';

const COLUMNS = 3;
const MARGIN = 28;
const PANEL_WIDTH = 300;
const PANEL_GAP = 22;
const LABEL_WIDTH = 92;
const BAR_LENGTH = 156;
const LINE = 17;
const WIDTH = 2 * MARGIN + COLUMNS * PANEL_WIDTH + (COLUMNS - 1) * PANEL_GAP;

const STYLE = `
text { font-family: system-ui, -apple-system, "Segoe UI", Helvetica, Arial, sans-serif; font-size: 11px; fill: #1f2328 }
.title { font-size: 20px; font-weight: bold } .group { font-size: 14px; font-weight: bold }
.name { font-size: 12px; font-weight: bold } .strong { font-weight: bold }
.muted { fill: #59636e } .alarm { fill: #cf222e; font-weight: bold }
.page { fill: #ffffff; stroke: #d1d9e0 } .rule { stroke: #d1d9e0 } .ceiling { stroke: #bc4c00; stroke-dasharray: 3 2 }
.ours { fill: #0969da } .peer { fill: #98a3af } .yardstick { fill: none; stroke: #818b98 }
@media (prefers-color-scheme: dark) {
  text { fill: #f0f6fc } .muted { fill: #9198a1 } .alarm { fill: #ff7b72 }
  .page { fill: #0d1117; stroke: #3d444d } .rule { stroke: #3d444d } .ceiling { stroke: #f0883e }
  .ours { fill: #4493f8 } .peer { fill: #656c76 }
}`;

const escapeXml = (words: string) => words.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

const text = (x: number, y: number, style: string, words: string) =>
  `<text x="${x}" y="${y}" class="${style}">${escapeXml(words)}</text>`;

const line = (x1: number, y1: number, x2: number, y2: number, style: string) =>
  `<line x1="${x1}" y1="${y1}" x2="${x2}" y2="${y2}" class="${style}"/>`;

const entrantsOf = ({ contenders }: Report, { cells }: Row) => contenders.filter(({ id }) => cells[id]);

function ceilingFor(report: Report, { workload }: Row): { label: string; value?: number } | undefined {
  if (workload.metric.unit === 'GB/s') return { label: 'copy', value: ceilingOf(report, 'copy') };
  if (workload.metric.unit === 'µs a dispatch') return { label: 'bare', value: ceilingOf(report, 'cachedDispatch') };
  return undefined;
}

function panel(report: Report, row: Row): string[] {
  const { name, metric } = row.workload;
  const entrants = entrantsOf(report, row);
  const ceiling = ceilingFor(report, row);
  const figures = entrants.map(({ id }) => ifRight(row.cells[id])?.figure ?? 0);
  // A label that also tells the memory needs more room.
  const longest = row.workload.memory ? BAR_LENGTH * 0.5 : BAR_LENGTH;
  const lengthOf = (figure: number) =>
    Math.max(1, Math.round((longest * figure) / Math.max(...figures, ceiling?.value ?? 0)));

  const bar = ({ id, title, role }: Entrant, i: number) => {
    const cell = row.cells[id];
    if (!cell) return [];
    const y = (i + 2) * LINE;
    const label = text(0, y, role === 'ours' ? 'strong' : 'muted', title);
    const words = describeCell(report, row, cell);
    if (cell.status !== 'right')
      return [label, text(LABEL_WIDTH, y, cell.status === 'unsupported' ? 'muted' : 'alarm', words)];
    const length = lengthOf(cell.figure);
    return [
      label,
      `<rect x="${LABEL_WIDTH}" y="${y - 10}" width="${length}" height="12" rx="2" class="${role}"/>`,
      // Beside a ceiling the figures stand in a column, clear of its line.
      text(LABEL_WIDTH + (ceiling ? longest : length) + 6, y, role === 'ours' ? 'strong' : 'muted', words),
    ];
  };

  const notes = [/^[µm]s /.test(metric.unit) ? `${metric.unit}, less is better` : metric.unit];
  const marks = entrants.flatMap(bar);
  if (ceiling?.value) {
    const x = LABEL_WIDTH + lengthOf(ceiling.value);
    marks.push(line(x, LINE + 4, x, (entrants.length + 1) * LINE + 5, 'ceiling'));
    notes.push(`dashed: ${ceiling.label}, ${formatFigure(ceiling.value)}`);
  }
  return [text(0, 0, 'name', name), text(0, LINE - 2, 'muted', notes.join(' · ')), ...marks];
}

function footnotes(report: Report): string[] {
  const modeOf = ({ features, boundsChecks }: Identity) =>
    features?.join(', ') ?? `bounds checks ${onOrOff(boundsChecks)}`;
  const versions = report.contenders.map(({ title, role, identity }) => {
    const details = identity ? `${identity.version}, ${modeOf(identity)}` : 'did not start';
    return `${title} ${details}${role === 'yardstick' ? ' (a yardstick, not a peer)' : ''}`;
  });
  return [...versions, ...(hasDoubtfulFigure(report) ? [ABOVE_CEILING] : [])];
}

export function renderChart(report: Report): string {
  const title = `Tensorloom and its peers on ${report.suite}`;
  const parts = [text(MARGIN, 44, 'title', title), text(MARGIN, 64, 'muted', describeRun(report))];
  let y = 76;
  const warning = warningOf(report);
  if (warning) {
    parts.push(text(MARGIN, y + 10, 'group alarm', warning));
    y += 22;
  }
  for (const group of new Set(report.rows.map(({ workload }) => workload.group))) {
    parts.push(text(MARGIN, y + 24, 'group', group), line(MARGIN, y + 32, WIDTH - MARGIN, y + 32, 'rule'));
    y += 36;
    const rows = report.rows.filter(({ workload }) => workload.group === group);
    for (let first = 0; first < rows.length; first += COLUMNS) {
      const across = rows.slice(first, first + COLUMNS);
      for (const [column, row] of across.entries()) {
        const x = MARGIN + column * (PANEL_WIDTH + PANEL_GAP);
        parts.push(`<g transform="translate(${x} ${y + LINE})">`, ...panel(report, row), '</g>');
      }
      y += (Math.max(...across.map((row) => entrantsOf(report, row).length)) + 2) * LINE + 12;
    }
  }
  y += 8;
  for (const note of footnotes(report)) {
    y += 15;
    parts.push(text(MARGIN, y, 'muted', note));
  }
  const height = y + MARGIN;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}" role="img">`,
    `<title>${title}</title>`,
    `<style>${STYLE}</style>`,
    `<rect x="0.5" y="0.5" width="${WIDTH - 1}" height="${height - 1}" rx="10" class="page"/>`,
    ...parts,
    '</svg>\n',
  ].join('\n');
}
