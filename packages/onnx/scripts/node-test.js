// One of ONNX's node tests: a folder with a model, and with inputs and the outputs that they should give.

import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fromBinary } from '@bufbuild/protobuf';
import { FormatError } from '@tensorloom/core';
import { ModelProtoSchema, TensorProtoSchema } from 'onnx-buf';
import { dtypeOf, typeOfCode } from '../dist/file/element-types.js';
import { damagedFile, readTensor } from '../dist/file/parse.js';
import { numbersOf, toTensor } from '../dist/file/stored-tensor.js';
import { loadOnnx } from '../dist/index.js';

/** Their expected values come from NumPy's generator, so only shapes and dtypes can be compared. */
const RANDOM = /bernoulli|training_dropout(?!_zero)/;

/**
 * @param {string} folder
 * @param {import('@tensorloom/core').Device} device
 * @returns {Promise<{ types: string, outcome: string, reason?: string }>}
 */
export async function runNodeTest(folder, device) {
  const bytes = await readFile(join(folder, 'model.onnx'));
  const types = classify(bytes);
  let graph;
  try {
    graph = await loadOnnx(bytes, { device });
    const tolerances = JSON.parse(await readFile(join(folder, 'data.json'), 'utf8'));
    const isRandom = RANDOM.test(folder);
    for (const set of (await readdir(folder)).filter((name) => name.startsWith('test_data_set'))) {
      const reason = await tryDataSet(graph, join(folder, set), device, isRandom ? undefined : tolerances);
      if (reason) return { types, outcome: 'wrong', reason };
    }
    return { types, outcome: isRandom ? 'random' : 'passed' };
  } catch (error) {
    const { message } = /** @type {Error} */ (error);
    const isRefused = (!graph && error instanceof FormatError) || /does not fit in the u?int32/.test(message);
    return {
      types,
      outcome: isRefused ? 'refused' : 'failed',
      reason: message.replace(/^.*supported:|The option.*/g, ''),
    };
  } finally {
    graph?.dispose();
  }
}

/** @param {Uint8Array} bytes */
function classify(bytes) {
  const { input = [], output = [] } = fromBinary(ModelProtoSchema, bytes).graph ?? {};
  const types = [...input, ...output].map(({ type }) =>
    type?.value.case === 'tensorType' ? typeOfCode(type.value.value.elemType) : undefined,
  );
  const isOurs = types.every((type) => type && (type === 'int64' || type === dtypeOf(type)));
  if (isOurs) return types.includes('float64') ? 'with float64' : 'common types';
  return types.every(Boolean) ? 'other integers' : 'other types';
}

/**
 * Gives the first difference, if there is one. As in ONNX's runner, bfloat16 gets a tolerance of two of its steps.
 *
 * @param {import('../dist/index.js').OnnxGraph} graph
 * @param {string} folder
 * @param {import('@tensorloom/core').Device} device
 * @param {{ rtol: number, atol: number } | undefined} tolerances
 */
async function tryDataSet(graph, folder, device, tolerances) {
  /** @param {string} name */
  const read = async (name) =>
    readTensor(fromBinary(TensorProtoSchema, await readFile(join(folder, `${name}.pb`))), name, [], damagedFile(name));
  /** @type {import('../dist/index.js').OnnxTensors} */
  const inputs = {};
  for (const [i, { name }] of graph.inputs.entries()) inputs[name] = toTensor(await read(`input_${i}`), device);
  const outputs = await graph.run(inputs);
  try {
    for (const [i, { name }] of graph.outputs.entries()) {
      const [expected, actual] = [await read(`output_${i}`), outputs[name]];
      const [wanted, found] = [`${dtypeOf(expected.type)} [${expected.shape}]`, `${actual.dtype} [${actual.shape}]`];
      if (found !== wanted) return `${name} is ${found}, not ${wanted}`;
      const [values, answers] = [await actual.data(), numbersOf(expected)];
      if (!tolerances) continue;
      const rtol = expected.type === 'bfloat16' ? Math.max(tolerances.rtol, 2 ** -6) : tolerances.rtol;
      const at = answers.findIndex((answer, j) => !isClose(values[j], answer, rtol, tolerances.atol));
      if (at >= 0) return `${name}[${at}] is ${values[at]}, not ${answers[at]}`;
    }
    return undefined;
  } finally {
    for (const each of [...Object.values(inputs), ...Object.values(outputs)]) each.dispose();
  }
}

/** @type {(value: number, answer: number, rtol: number, atol: number) => boolean} */
const isClose = (value, answer, rtol, atol) =>
  Number.isFinite(answer) ? Math.abs(value - answer) <= atol + rtol * Math.abs(answer) : Object.is(value, answer);
