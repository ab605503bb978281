import { FormatError } from '@tensorloom/core';
import { formatShape } from '@tensorloom/core/toolkit';
import type { AttributeProto, ModelProto, TensorProto } from 'onnx-buf';
import { bitsOf, type ElementType, nameOfCode, typeOfCode, Unsupported } from './element-types.js';
import { byteLengthOf, fill, narrowInt64, type StoredTensor } from './stored-tensor.js';

/** An attribute as a node of a file has it. */
export type RawAttribute =
  | { readonly kind: 'int' | 'float'; readonly value: number }
  | { readonly kind: 'ints' | 'floats'; readonly value: readonly number[] }
  | { readonly kind: 'string'; readonly value: string }
  | { readonly kind: 'strings'; readonly value: readonly string[] }
  | { readonly kind: 'tensor'; readonly value: StoredTensor };

/** A tensor whose bytes are in another file. */
export interface ExternalTensor {
  readonly stored: StoredTensor;
  readonly location: string;
  readonly offset: number;
}

/** Makes the error for a file that breaks the format's rules. */
export type Damaged = (reason: string, cause?: unknown) => FormatError;

export function damagedFile(name: string): Damaged {
  return (reason, cause) =>
    new FormatError(`Cannot load ${name}, which is damaged or is not ONNX: ${reason}`, { cause });
}

/** The bytes of the tensors in the result are views of `bytes`. */
export async function parseModel(bytes: Uint8Array, damaged: Damaged): Promise<ModelProto> {
  const [{ fromBinary }, { ModelProtoSchema }] = await Promise.all([import('@bufbuild/protobuf'), import('onnx-buf')]);
  try {
    return fromBinary(ModelProtoSchema, bytes, { readUnknownFields: false });
  } catch (cause) {
    throw damaged((cause as Error).message, cause);
  }
}

const EXTERNAL = 1;

/** Checks a tensor of the file. If its bytes are elsewhere, it is added to `external`. */
export function readTensor(
  proto: TensorProto,
  name: string,
  external: ExternalTensor[],
  damaged: Damaged,
): StoredTensor {
  const type = typeOfCode(proto.dataType);
  if (!type) throw new Unsupported(`${nameOfCode(proto.dataType)} is not supported`);
  const shape = proto.dims.map(Number);
  const subject = `the tensor ${JSON.stringify(name)}, ${type} ${formatShape(shape)},`;
  const needed = byteLengthOf({ type, shape });
  if (shape.some((length) => length < 0) || !Number.isSafeInteger(needed)) throw damaged(`${subject} cannot exist`);

  const stored: StoredTensor = { name, type, shape, bytes: new Uint8Array(0) };
  let length: number;
  if (proto.dataLocation === EXTERNAL) {
    const entries = new Map(proto.externalData.map(({ key, value }) => [key, value]));
    const offset = Number(entries.get('offset') ?? 0);
    if (!Number.isSafeInteger(offset) || offset < 0)
      throw damaged(`${subject} has the offset ${entries.get('offset')}`);
    external.push({ stored, location: entries.get('location') ?? '', offset });
    length = Number(entries.get('length') ?? needed);
  } else {
    fill(stored, proto.rawData.length > 0 ? proto.rawData : packListed(proto, type));
    length = stored.bytes.length;
  }
  if (length !== needed) throw damaged(`${subject} needs ${needed} bytes, but has ${length}`);
  return stored;
}

/** A tensor may list its values in a field for their type. Narrow types share that of int32, each as its bits. */
function packListed(proto: TensorProto, type: ElementType): Uint8Array {
  const pack = () => {
    if (type === 'float32') return Float32Array.from(proto.floatData);
    if (type === 'float64') return Float64Array.from(proto.doubleData);
    if (type === 'int64') return BigInt64Array.from(proto.int64Data);
    if (type === 'uint64') return BigUint64Array.from(proto.uint64Data);
    if (type === 'uint32') return Uint32Array.from(proto.uint64Data, Number);
    if (type === 'int32') return Int32Array.from(proto.int32Data);
    return bitsOf(type) === 16 ? Uint16Array.from(proto.int32Data) : Uint8Array.from(proto.int32Data);
  };
  return new Uint8Array(pack().buffer);
}

/** The numbers that the format gives the kinds of attribute. */
const KINDS = { float: 1, int: 2, string: 3, tensor: 4, floats: 6, ints: 7, strings: 8 };

/** Reads any attribute but a graph. */
export function readAttribute(proto: AttributeProto, tensorOf: (proto: TensorProto) => StoredTensor): RawAttribute {
  const text = (bytes: Uint8Array) => new TextDecoder().decode(bytes);
  const integer = (value: bigint) =>
    Number.isSafeInteger(Number(value)) ? Number(value) : narrowInt64(Number(value), `The attribute ${proto.name}`);
  const type: number = proto.type;
  if (type === KINDS.float) return { kind: 'float', value: proto.f };
  if (type === KINDS.int) return { kind: 'int', value: integer(proto.i) };
  if (type === KINDS.string) return { kind: 'string', value: text(proto.s) };
  if (type === KINDS.tensor && proto.t) return { kind: 'tensor', value: tensorOf(proto.t) };
  if (type === KINDS.floats) return { kind: 'floats', value: proto.floats };
  if (type === KINDS.ints) return { kind: 'ints', value: proto.ints.map(integer) };
  if (type === KINDS.strings) return { kind: 'strings', value: proto.strings.map(text) };
  throw new Unsupported(`its attribute ${proto.name} is of a kind that is not supported`);
}
