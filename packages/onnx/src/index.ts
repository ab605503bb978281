export {
  type Attribute,
  type AttributeOf,
  flag,
  float,
  floats,
  int,
  ints,
  oneOf,
  string,
  strings,
} from './definition/attributes.js';
export {
  type InputKind,
  type InputKinds,
  type NodeContext,
  type NodeInfo,
  type Operator,
  type OperatorDefinition,
  type OperatorTable,
  type Outputs,
  operator,
} from './definition/operator.js';
export type { ElementType } from './file/element-types.js';
export { type LoadOnnxOptions, loadOnnx } from './load.js';
export { OnnxGraph, type OnnxPort, type OnnxTensors } from './onnx-graph.js';
