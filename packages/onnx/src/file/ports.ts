import type { ValueInfoProto } from 'onnx-buf';
import { type ElementType, nameOfCode, typeOfCode, Unsupported } from './element-types.js';

/** An input or an output of a file's graph, as the file declares it. */
export interface Port {
  readonly name: string;
  /** Only an output may lack it. */
  readonly type?: ElementType;
  readonly shape?: readonly (number | string)[];
}

/** What is declared, as far as it is a tensor of a type that can be held. */
export function describePort({ name, type: declared }: ValueInfoProto): Port {
  if (declared?.value.case !== 'tensorType') return { name };
  const { elemType, shape } = declared.value.value;
  // Some exporters write -1 for a length that may vary.
  const lengths = shape?.dim.map(({ value: { value } }) =>
    typeof value === 'bigint' ? (value < 0n ? '?' : Number(value)) : value || '?',
  );
  return { name, type: typeOfCode(elemType), shape: lengths };
}

/** As `describePort`, for what a user gives or gets, which has to be such a tensor. */
export function readPort(info: ValueInfoProto, needsType: boolean): Port {
  const declared = info.type?.value;
  if (declared?.case && declared.case !== 'tensorType') throw new Unsupported('it is not a tensor');
  const code = declared?.value?.elemType ?? 0;
  if (code === 0 && needsType) throw new Unsupported('it has no type');
  if (code !== 0 && !typeOfCode(code)) throw new Unsupported(`${nameOfCode(code)} is not supported`);
  return describePort(info);
}
