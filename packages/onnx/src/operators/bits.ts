import { fromBytes, type Tensor } from '@tensorloom/core';
import { range } from '@tensorloom/core/toolkit';
import { elementType, int } from '../definition/attributes.js';
import { type OperatorTable, operator, type ValuesOf } from '../definition/operator.js';
import { bitsOf, dtypeOf, type ElementType } from '../file/element-types.js';
import { integers, mergeFrom, padAlong, positions, wrapped } from './common.js';

const PACKING = { axis: int(-1), bits: int(null), radix: int(null), group_size: int(1) };

/** Codes are packed in groups, each a number in base `radix` that takes `width` bits. */
function groupsOf({ bits, radix, group_size: size }: ValuesOf<typeof PACKING>) {
  const base = radix ?? 2 ** (bits ?? Infinity);
  return { base, size, width: Math.ceil(Math.log2(base ** size)), powers: range(size).map((i) => base ** i) };
}

const refusesWidth = (values: ValuesOf<typeof PACKING>) =>
  !(values.group_size < 31 && groupsOf(values).width < 31) && 'its groups take more than 30 bits';

/** The last axis in runs of `size`, of which the last is filled up with zeros. */
function inRuns(x: Tensor, size: number): Tensor {
  const length = x.shape[x.ndim - 1];
  const count = Math.ceil(length / size);
  return padAlong(x, x.ndim - 1, [0, count * size - length]).reshape([...x.shape.slice(0, -1), count, size]);
}

/** Fields of `from` bits along the last axis, as fields of `to` bits. The lowest bits come first. */
function regrouped(x: Tensor, from: number, to: number): Tensor {
  const places = (count: number) => positions(count, x.device).cast('uint32');
  const bits = mergeFrom(x.cast('uint32').unsqueeze(-1).shiftRight(places(from)).bitwiseAnd(1), x.ndim - 1);
  return inRuns(bits, to).shiftLeft(places(to)).sum(-1);
}

export const BITS: OperatorTable = {
  BitCast: operator({
    inputs: ['tensor'],
    attributes: { to: elementType() },
    yields: ({ to }) => to,
    refuses: ({ to }, { types: [from] }) =>
      ![to, from].every(
        (type) =>
          type && bitsOf(type) === bitsOf(to) && (bitsOf(to) === 32 || /int|bool/.test(type)) && bitsOf(to) < 64,
      ) && `${from} to ${to} is not supported`,
    // No op reads a float's bits, so they go through the host.
    isAsync: true,
    async run([x], { to }, { device }) {
      if (bitsOf(to) < 32) return wrapped(x, to);
      const { buffer, byteOffset, byteLength } = await x.data();
      return fromBytes(new Uint8Array(buffer, byteOffset, byteLength), { shape: x.shape, dtype: dtypeOf(to), device });
    },
  }),
  Pack: operator({
    inputs: ['tensor'],
    attributes: { ...PACKING, output_type: elementType('uint8') },
    accepts: ['uint8'],
    yields: ({ output_type }) => output_type,
    refuses: (values) => refusesWidth(values),
    run([codes], values, { device }) {
      const { size, width, powers } = groupsOf(values);
      const groups = inRuns(codes.transpose(values.axis, -1), size).mul(integers(powers, device)).sum(-1);
      return regrouped(groups, width, bitsOf(values.output_type)).transpose(values.axis, -1);
    },
  }),
  Unpack: operator({
    inputs: ['tensor', 'number'],
    attributes: PACKING,
    accepts: ['uint8', 'uint32'],
    yields: 'uint8',
    refuses: refusesWidth,
    run([words, count], values, { types, device }) {
      const { base, width, powers } = groupsOf(values);
      const groups = regrouped(words.transpose(values.axis, -1), bitsOf(types[0] as ElementType), width).cast('int32');
      const codes = groups.unsqueeze(-1).floorDiv(integers(powers, device)).remainder(base);
      return mergeFrom(codes, words.ndim - 1)
        .slice('...', [0, count])
        .transpose(values.axis, -1);
    },
  }),
};
