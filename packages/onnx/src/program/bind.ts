import { DTypeError } from '@tensorloom/core';
import type { NodeInfo, Operator } from '../definition/operator.js';
import { type ElementType, Unsupported } from '../file/element-types.js';
import type { RawAttribute } from '../file/parse.js';
import { hasSentinel, storeNumbers } from '../file/stored-tensor.js';
import { constantOf, infoOf, type Node, type Value } from './graph.js';

/** A node of the file, with its inputs found and its attributes read. */
export interface Call {
  readonly op: string;
  readonly name: string;
  readonly opset: number;
  readonly inputs: readonly (Value | undefined)[];
  /** An empty name stands for an output that is not wanted. */
  readonly outputs: readonly string[];
  readonly attributes: ReadonlyMap<string, RawAttribute>;
}

/** The version of an operator that applies to an opset. */
export function versionFor(entry: Operator | readonly Operator[], opset: number): Operator {
  const versions = [entry].flat();
  const found = versions.findLast(({ since = 1 }) => since <= opset);
  if (!found) throw new Unsupported(`it needs opset ${versions[0].since} or later, and the file has ${opset}`);
  return found;
}

/** Checks a call against its operator, and gives its node, after the one that prepares its inputs if there is one. */
export function bind(call: Call, operator: Operator): Node[] {
  const { op, name, opset } = call;
  const inputs = inputsOf(call, operator);
  checkSentinels(call);
  const attributes = Object.fromEntries(
    Object.entries(operator.attributes ?? {}).map(([key, spec]) => [key, spec.read(call.attributes.get(key), key)]),
  );
  const info = infoOf({ opset, inputs, outputs: call.outputs });
  const extra = call.outputs.findLastIndex(Boolean);
  if (extra >= (operator.outputs ?? 1)) throw new Unsupported(`its output ${extra} is not supported`);
  const types = inputs.some((value) => value && !value.type) ? [] : outputTypes(operator, attributes, info);
  const outputs = call.outputs.map((name, i) => (name ? { name, type: types[i] } : undefined));
  return withPreparation({ op, name, operator, attributes, opset, inputs, outputs }, info);
}

/** A sentinel is held as another number. That serves as a bound, but not as a modulus or a mask of bits. */
function checkSentinels({ op, name, inputs }: Call): void {
  const unfit = /^(Mod$|Bitwise|BitShift$)/.test(op) && inputs.find((each) => each?.stored && hasSentinel(each.stored));
  if (!unfit) return;
  throw new DTypeError(`${name}: ${JSON.stringify(unfit.name)} does not fit in the int32 that holds an int64`);
}

function inputsOf({ inputs: given, attributes }: Call, operator: Operator): (Value | undefined)[] {
  const inputs = given.slice(0, given.findLastIndex(Boolean) + 1);
  for (const [key, { kind, value }] of attributes) {
    if (Object.hasOwn(operator.attributes ?? {}, key)) continue;
    const index = operator.formerAttributes?.[key];
    if (typeof index !== 'number' || !/^(int|float)/.test(kind)) {
      throw new Unsupported(`its attribute ${key} is not supported`);
    }
    inputs[index] = constantOf(storeNumbers(key, kind.startsWith('int') ? 'int64' : 'float32', value as number));
  }
  const kinds = operator.inputs;
  const isVariadic = kinds.at(-1) === '...tensor';
  if (inputs.length > kinds.length && !isVariadic)
    throw new Unsupported(`its input ${inputs.length - 1} is not supported`);
  return Array.from({ length: Math.max(inputs.length, kinds.length - Number(isVariadic)) }, (_, i) => {
    if (!inputs[i] && !kinds[i]?.endsWith('?')) throw new Unsupported(`it lacks its input ${i}`);
    return inputs[i];
  });
}

function outputTypes(operator: Operator, attributes: Node['attributes'], info: NodeInfo): (ElementType | undefined)[] {
  const { accepts, yields } = operator;
  const [first] = info.types;
  if (first && accepts && !accepts.includes(first)) throw new Unsupported(`it does not take ${first}`);
  const reason = operator.refuses?.(attributes, info);
  if (reason) throw new Unsupported(reason);
  const types = typeof yields === 'function' ? yields(attributes, info) : yields;
  return info.outputs.map((isWanted, i) => {
    const type = (typeof types === 'object' ? types[i] : types) ?? first;
    if (isWanted && !type) throw new Unsupported('the type of its output is not known');
    return type;
  });
}

/** The preparation is a node of its own, so that it is folded like any other. Its results have whatever dtypes it gives. */
function withPreparation(node: Node, info: NodeInfo): Node[] {
  const { prepare } = node.operator;
  if (!prepare) return [node];
  const prepared = prepare.inputs.map((index): Value => ({ name: `input ${index} of ${node.name}` }));
  const preparation: Node = {
    ...node,
    op: `${node.op}'s preparation`,
    info,
    operator: {
      inputs: prepare.inputs.map(() => 'frozen?'),
      run: (inputs, ...rest) => prepare.run(inputs as Parameters<typeof prepare.run>[0], ...rest),
    },
    inputs: prepare.inputs.map((index) => node.inputs[index]),
    outputs: prepared,
  };
  const inputs = node.inputs.map((value, i) => prepared[prepare.inputs.indexOf(i)] ?? value);
  return [preparation, { ...node, inputs, info }];
}
