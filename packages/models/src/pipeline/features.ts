type Values = Float32Array | Int8Array | Uint8Array;

/** Nested lists of numbers, as deep as a part is. */
export type ListsOf<Part> = Part extends { tolist(): infer Lists } ? Lists : number;

/**
 * An array of numbers on the host, with the members by which Transformers.js's `Tensor` is read. There is nothing to free.
 * `Part` is what lies along its first axis: numbers, or arrays that share its `data`.
 */
export class Features<Part, Data extends Values = Float32Array> {
  readonly type: 'float32' | 'int8' | 'uint8';
  readonly dims: number[];
  /** Row by row. */
  readonly data: Data;
  readonly size: number;
  readonly [index: number]: Part;

  constructor(data: Data, dims: number[]) {
    this.type = data instanceof Float32Array ? 'float32' : data instanceof Int8Array ? 'int8' : 'uint8';
    this.dims = dims;
    this.data = data;
    this.size = data.length;
    for (let index = 0; index < dims[0]; index++) {
      const get = () => (dims.length === 1 ? data[index] : new Features(partOf(data, dims, index), dims.slice(1)));
      Object.defineProperty(this, index, { get });
    }
  }

  tolist(): ListsOf<Part>[] {
    return nest(this.data, this.dims) as ListsOf<Part>[];
  }

  /** Has nothing to do, since the garbage collector frees `data`. */
  dispose(): void {}

  *[Symbol.iterator](): Generator<Part> {
    for (let index = 0; index < this.dims[0]; index++) yield this[index];
  }
}

function partOf(data: Values, [count]: number[], index: number): Values {
  const size = data.length / count;
  return data.subarray(index * size, (index + 1) * size);
}

function nest(data: Values, dims: number[]): unknown[] {
  if (dims.length === 1) return Array.from(data);
  return Array.from({ length: dims[0] }, (_, index) => nest(partOf(data, dims, index), dims.slice(1)));
}

/** `[count, width]`. */
export type Vectors<Data extends Values = Float32Array> = Features<Features<number, Data>, Data>;
