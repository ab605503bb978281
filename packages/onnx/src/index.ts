export { type LoadOnnxOptions, loadOnnx } from './load.js';
export { OnnxGraph, type OnnxPort, type OnnxTensors } from './onnx-graph.js';
