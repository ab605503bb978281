import { bytesPerElement, type DType, range } from '@tensorloom/core/backend';
import { type Int, type IntLike, int } from '../assembler/int.js';
import { type Floats, Ints, ints, type Numbers, splat } from '../assembler/numbers.js';
import { LANES } from '../assembler/vector.js';
import { toFloats } from '../math/scalar-ops.js';
import { decode, encode, loadEach, loadOne, loadRun, NARROW_CODECS, storeLane, storeRun } from './elements.js';
import type { StrideKind } from './frame.js';
import { eachLane, IndexAhead, type Lanes, type Place, type Span, walk, walkBatches, walkWarily } from './lanes.js';

/** An operand as a task's code sees it. It picks the cheapest way to move lanes that its strides allow. */
export class View {
  constructor(
    readonly dtype: DType,
    readonly steps: readonly StrideKind[],
    private readonly start: Int,
    readonly stride: (loop: number) => IntLike,
    readonly name?: string,
  ) {}

  /** The same, so many bytes further on. */
  movedBy(bytes: IntLike): View {
    return new View(this.dtype, this.steps, this.start.add(bytes), this.stride);
  }

  /** The engine moves the part that belongs to outer loops out of inner ones. */
  address(place: Place): Int {
    const move = (address: Int, index: IntLike, loop: number) =>
      index === 0 || this.steps[loop] === 'none' ? address : address.add(int(index).mul(this.stride(loop)));
    return place.reduce(move, this.start);
  }

  /** For a position: the address that each lane has. */
  counters(place: Place, lanes?: Lanes): Ints {
    const first = splat(this.address(place));
    return lanes ? first.add(ints(0, 1, 2, 3).mul(splat(this.stride(lanes.loop)))) : first;
  }

  /** Lanes that do not count repeat the last that does. */
  laneAddresses(place: Place, { loop, count }: Lanes): Int[] {
    const first = this.address(place);
    const distance = (lane: number) => (count ? count.sub(1).atMost(lane) : int(lane)).mul(this.stride(loop));
    return range(LANES).map((lane) => (lane === 0 ? first : first.add(distance(lane))));
  }

  /** Lanes that do not count hold garbage. */
  loadBits(place: Place, lanes?: Lanes): Ints {
    if (!lanes || this.steps[lanes.loop] === 'none') return loadOne(this.dtype, this.address(place));
    if (this.steps[lanes.loop] === 'next') return loadRun(this.dtype, ...this.#runAt(place, lanes));
    return loadEach(this.dtype, this.laneAddresses(place, lanes));
  }

  load(place: Place, lanes?: Lanes): Numbers {
    return decode(this.loadBits(place, lanes), this.dtype);
  }

  floats(place: Place, lanes?: Lanes): Floats {
    return toFloats(this.load(place, lanes));
  }

  /** Eight steps of a loop, as two vectors. */
  eightFloats(place: Place, loop: number): Floats[] {
    const lanes = { loop };
    const narrow = NARROW_CODECS[this.dtype];
    if (narrow && this.steps[loop] === 'next') return narrow.decodeEight(Ints.load(...this.#runAt(place, lanes)));
    return [place, place.with(loop, new IndexAhead(place[loop], LANES))].map((half) => this.floats(half, lanes));
  }

  /** Without `lanes`, it stores the first. */
  storeBits(place: Place, bits: Ints, lanes?: Lanes): void {
    const { dtype } = this;
    const first = this.address(place);
    if (!lanes) storeLane(dtype, first, bits, 0);
    else if (this.steps[lanes.loop] === 'next' && !lanes.count) storeRun(dtype, ...this.#runAt(place, lanes), bits);
    else eachLane(lanes, (lane) => storeLane(dtype, first.add(int(lane).mul(this.stride(lanes.loop))), bits, lane));
  }

  store(place: Place, value: Numbers, lanes?: Lanes): void {
    this.storeBits(place, encode(value, this.dtype), lanes);
  }

  /** Stores all along a span, `batch` vectors at a time while it can. */
  fill(span: Span, row: Place, batch: number, bitsAt: (place: Place, lanes: Lanes) => Ints): void {
    const rest = walkBatches(span, row, batch, (places, lanes) => {
      const vectors = places.map((place) => bitsAt(place, lanes));
      for (const [index, place] of places.entries()) this.storeBits(place, vectors[index], lanes);
    });
    (batch > 1 ? walk : walkWarily)(rest, row, (place, lanes) => this.storeBits(place, bitsAt(place, lanes), lanes));
  }

  /** An address, and a constant to add to it. */
  #runAt(place: Place, { loop }: Lanes): [Int, number] {
    const index = place[loop];
    if (!(index instanceof IndexAhead)) return [this.address(place), 0];
    return [this.address(place.with(loop, index.base)), index.steps * bytesPerElement(this.dtype)];
  }
}
