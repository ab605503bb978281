import { bytesPerElement, type DType, range, type WindowCounter, type Windows } from '@tensorloom/core/backend';
import { loop, when } from '../../assembler/control.js';
import type { Int } from '../../assembler/int.js';
import { type Floats, Ints, ints, splat, Uints } from '../../assembler/numbers.js';
import { LANES, transpose } from '../../assembler/vector.js';
import { toFloats } from '../../math/scalar-ops.js';
import { decode, loadEach, loadRun, WORD_BYTES } from '../../task/elements.js';
import type { Place, Range } from '../../task/lanes.js';
import type { Task } from '../../task/task.js';
import type { Source } from './panels.js';

// A convolution's panels are packed straight from its windows. Finding a pixel or a tap takes divisions, so a block first lists where each of its
// own leads: how many bytes on, how far down the image, and how far across.

/** The most pixels or taps in a block. A vector may begin at the last. */
export const MOST_LISTED = 512;
const FIELD_BYTES = (MOST_LISTED + LANES) * WORD_BYTES;
const [BYTES, DOWN, ACROSS] = [0, 1, 2].map((field) => field * FIELD_BYTES);
const LIST_BYTES = 3 * FIELD_BYTES;
export const LISTS_BYTES = 2 * LIST_BYTES;

/** The sizes that `windowSource` reads, for one input of a stage. */
export function sizesOfWindows(input: number, dtype: DType, windows: Windows): Record<string, number> {
  const { pixels, taps, padding, size, strides } = windows;
  const unit = bytesPerElement(dtype);
  const ofCounter = (name: string, { lengths, stride, moves }: WindowCounter, [top, left]: readonly number[]) =>
    Object.entries({
      rows: lengths[1],
      columns: lengths[2],
      stride: stride * unit,
      down: moves[0],
      across: moves[1],
      top,
      left,
    }).map(([field, value]) => [`${name} ${field}`, value] as const);
  const image = { height: size[0], width: size[1], rowStride: strides[0] * unit, columnStride: strides[1] * unit };
  const sizes = [...Object.entries(image), ...ofCounter('pixel', pixels, [0, 0]), ...ofCounter('tap', taps, padding)];
  return Object.fromEntries(sizes.map(([name, value]) => [`${input} ${name}`, value]));
}

/** One block of an input's windows. Its lines are pixels and its depth taps, or the other way round. */
export function windowSource(
  task: Task,
  input: number,
  matrix: Place,
  linesAre: 'pixels' | 'taps',
  lines: Range,
  depths: Range,
): Source {
  const view = task.inputs[input];
  const size = (name: string) => task.size(`${input} ${name}`);

  /** Fills a list, and gives the address of an index's entry. Those past the end repeat the last. */
  const list = (name: string, { from, to }: Range, start: Int) => {
    const entryOf = (index: Int) => start.add(index.sub(from).mul(WORD_BYTES));
    const [rows, columns] = [size(`${name} rows`), size(`${name} columns`)];
    loop(from, to.add(LANES), 1, (each) => {
      const index = each.atMost(to.sub(1));
      const line = index.div(columns);
      const plane = line.div(rows);
      const down = line
        .sub(plane.mul(rows))
        .mul(size(`${name} down`))
        .sub(size(`${name} top`));
      const across = index
        .sub(line.mul(columns))
        .mul(size(`${name} across`))
        .sub(size(`${name} left`));
      const bytes = plane
        .mul(size(`${name} stride`))
        .add(down.mul(size('rowStride')))
        .add(across.mul(size('columnStride')));
      bytes.store(entryOf(each), BYTES);
      down.store(entryOf(each), DOWN);
      across.store(entryOf(each), ACROSS);
    });
    return entryOf;
  };
  const runsAlongDepth = linesAre === 'taps';
  const pixelAt = list('pixel', runsAlongDepth ? depths : lines, task.area('listsAt'));
  const tapAt = list('tap', runsAlongDepth ? lines : depths, task.area('listsAt').add(LIST_BYTES));
  const image = view.address(matrix);
  const [height, width] = ['height', 'width'].map((name) => splat(size(name)));
  const unit = bytesPerElement(view.dtype);

  /** What one tap sees from four pixels. */
  const run = (pixel: Int, tap: Int): Floats => {
    const [bytes, down, across] = [BYTES, DOWN, ACROSS].map((field) =>
      Uints.load(pixelAt(pixel), field).add(Ints.loadSplat(tapAt(tap), field)),
    );
    // A place in the padding before the image wraps around, and so lies beyond it too.
    const isInside = down.isLess(height).and(across.isLess(width));
    const first = bytes.lane(0);
    const isInRun = bytes.equals(splat(first).add(ints(0, unit, 2 * unit, 3 * unit)));
    const bits = ints(0).variable();
    when(
      isInside.and(isInRun).not().any(),
      () => {
        const safe = bytes.and(isInside);
        const addresses = range(LANES).map((lane) => image.add(safe.lane(lane)));
        bits.set(loadEach(view.dtype, addresses).and(isInside));
      },
      () => bits.set(loadRun(view.dtype, image.add(first), 0)),
    );
    return toFloats(decode(bits, view.dtype));
  };
  return {
    runsAlongDepth,
    steps: LANES,
    read: (line, _, depth) =>
      runsAlongDepth
        ? transpose(range(LANES).map((nth) => run(depth, line.add(nth))))
        : range(LANES).map((nth) => run(line, depth.add(nth))),
  };
}
