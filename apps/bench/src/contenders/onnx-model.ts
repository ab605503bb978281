// Writes the small ONNX models that ONNX Runtime is timed on.
import protobuf from 'protobufjs';
import type { DType, Shape } from '../rows/workload.js';

/** The few fields of the ONNX format that are needed, under the format's field numbers. */
const MODEL = protobuf
  .parse(`syntax = "proto2";
    message Model { optional int64 irVersion = 1; optional Graph graph = 7; repeated Opset opsets = 8; }
    message Opset { optional string domain = 1; optional int64 version = 2; }
    message Graph { repeated Node nodes = 1; optional string name = 2; repeated Value inputs = 11; repeated Value outputs = 12; }
    message Node { repeated string inputs = 1; repeated string outputs = 2; optional string op = 4; repeated Attribute attributes = 5; optional string domain = 7; }
    message Attribute { optional string name = 1; optional float real = 2; optional int64 integer = 3; repeated int64 integers = 8; optional int32 type = 20; }
    message Value { optional string name = 1; optional Type type = 2; }
    message Type { optional TensorType tensor = 1; }
    message TensorType { optional int32 element = 1; optional Shape shape = 2; }
    message Shape { repeated Axis axes = 1; }
    message Axis { optional int64 length = 1; }`)
  .root.lookupType('Model');

const OPSETS = [
  { domain: '', version: 18 },
  { domain: 'com.microsoft', version: 1 },
];

export const ELEMENT_TYPES = { float32: 1, float16: 10 };
export const OUTPUT_NAME = 'output';
export const inputName = (index: number) => `input${index}`;

type Attribute = number | readonly number[] | { readonly real: number };

/** Adds a node and gives the name of its output. `op` may start with a domain and a colon. */
export type AddNode = (op: string, inputs: string[], attributes?: Record<string, Attribute>) => string;

/** Adds the nodes of a graph. The last one gives its output. */
export type Graph = (node: AddNode, inputs: string[]) => string;

export interface Signature {
  readonly inputs: readonly Shape[];
  readonly from: DType;
  readonly to: DType;
}

function encodeAttribute([name, value]: [string, Attribute]) {
  if (typeof value === 'number') return { name, type: 2, integer: value };
  return 'real' in value ? { name, type: 1, real: value.real } : { name, type: 7, integers: value };
}

function encodeValue(name: string, dtype: DType, shape?: Shape) {
  const axes = shape?.map((length) => ({ length }));
  return { name, type: { tensor: { element: ELEMENT_TYPES[dtype], shape: axes && { axes } } } };
}

export function encodeModel(signature: Signature, build: Graph): Uint8Array {
  const nodes: { outputs: string[]; [field: string]: unknown }[] = [];
  const addNode: AddNode = (qualified, inputs, attributes = {}) => {
    const [op, domain] = qualified.split(':').reverse();
    const output = `value${nodes.length}`;
    nodes.push({ op, domain, inputs, outputs: [output], attributes: Object.entries(attributes).map(encodeAttribute) });
    return output;
  };
  const inputs = signature.inputs.map((shape, i) => encodeValue(inputName(i), signature.from, shape));
  build(
    addNode,
    inputs.map(({ name }) => name),
  );
  nodes[nodes.length - 1].outputs = [OUTPUT_NAME];
  const graph = { name: 'bench', nodes, inputs, outputs: [encodeValue(OUTPUT_NAME, signature.to)] };
  return MODEL.encode({ irVersion: 8, opsets: OPSETS, graph }).finish();
}
