import type { InferenceSession, Tensor } from 'onnxruntime-node';
import type { DType } from '../rows/workload.js';
import type { Library } from './library.js';
import { graphOf, integers } from './onnx-graphs.js';
import { ELEMENT_TYPES, encodeModel, type Graph, inputName, OUTPUT_NAME, type Signature } from './onnx-model.js';

type Location = 'cpu' | 'gpu-buffer';

const negate: Graph = (node, inputs) => node('Neg', inputs);

/** It has its own copy of Dawn, and asks for the adapter's limits and for f16 by itself. */
export async function start(): Promise<Library<Tensor>> {
  const ort = (await import('onnxruntime-node')).default;
  /** Kept to the end of the row, since a tensor must not outlive the session that made it. */
  const sessions: InferenceSession[] = [];

  const open = async (signature: Signature, graph: Graph, location: Location = 'gpu-buffer') => {
    const session = await ort.InferenceSession.create(encodeModel(signature, graph), {
      executionProviders: ['webgpu'],
      preferredOutputLocation: location,
      // The work is on the GPU, and idle threads spin.
      intraOpNumThreads: 1,
      extra: { session: { disable_cpu_ep_fallback: '1' } },
    });
    sessions.push(session);
    return async (inputs: Tensor[]) =>
      (await session.run(Object.fromEntries(inputs.map((input, i) => [inputName(i), input]))))[OUTPUT_NAME];
  };
  const apply = async (x: Tensor, graph: Graph, to = x.type as DType, location?: Location) =>
    (await open({ inputs: [x.dims], from: x.type as DType, to }, graph, location))([x]);
  const trade = (x: Tensor, graph: Graph) => apply(x, graph).finally(() => x.dispose());

  // The only way to wait for its queue is to read something back. These two sessions stay open.
  const token = await apply(new ort.Tensor(Float32Array.of(1)), negate);
  const readToken = await open({ inputs: [[1]], from: 'float32', to: 'float32' }, negate, 'cpu');
  const lasting = sessions.length;

  return {
    identity: { version: ort.env.versions.common, boundsChecks: false },
    dtypes: ['float32', 'float16'],
    async prepare(workload) {
      const { operation, inputs, dtype } = workload;
      const signature = { inputs, from: dtype, to: dtype };
      if (operation.kind !== 'attention') return { call: await open(signature, graphOf(workload)) };
      const [heads, length, dim] = inputs[0];
      const joined = [1, length, heads * dim];
      const perm = [1, 0, 2];
      return {
        call: await open({ ...signature, inputs: inputs.map(() => joined) }, graphOf(workload)),
        arrange: (input) =>
          trade(input, (node, x) => node('Reshape', [node('Transpose', x, { perm }), integers(node, joined)])),
        restore: (result) =>
          trade(result, (node, [x]) =>
            node('Transpose', [node('Reshape', [x, integers(node, [length, heads, dim])])], { perm }),
          ),
      };
    },
    upload: (values, shape, dtype) =>
      apply(new ort.Tensor(values, shape), (node, x) => node('Cast', x, { to: ELEMENT_TYPES[dtype] }), dtype),
    duplicate: async (x) => trade(await apply(x, negate), negate),
    free: (x) => x.dispose(),
    async finish() {
      await readToken([token]);
    },
    async readRows(tensor, width, rows) {
      const gather: Graph = (node, [x]) => {
        const matrix = node('Reshape', [x, integers(node, [-1, width])]);
        return node('Cast', [node('Gather', [matrix, integers(node, rows)])], { to: ELEMENT_TYPES.float32 });
      };
      return (await apply(tensor, gather, 'float32', 'cpu')).data as Float32Array;
    },
    async trim() {
      for (const session of sessions.splice(lasting)) await session.release();
    },
  };
}
