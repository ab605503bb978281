import { type Backend, DeviceError, decode, encode, type MapKernel, type Operand } from '@tensorloom/core/backend';

const FACTOR = 3;
/** Stands for NaN in the results, so that the shader has to recognise one. */
const MARK = -7;

// biome-ignore format: a table
const QUOTIENTS = [
  [1, 1], [-2, 4], [3.5, -0.5], [1000, 8],
  [1, 0], [-1, 0], [0, 0], [Number.NaN, 1],
  [Infinity, 2], [-Infinity, 2], [1, Infinity], [Infinity, Infinity],
];

const VECTOR: Operand = { dtype: 'float32', strides: [1], offset: 0 };
const DIVIDE: MapKernel = {
  kind: 'map',
  shape: [QUOTIENTS.length],
  inputs: [VECTOR, VECTOR],
  outputs: [VECTOR],
  body: [
    { op: 'input', type: 'float32', index: 0 },
    { op: 'scalar', type: 'float32', index: 0 },
    { op: 'mul', type: 'float32', args: [0, 1] },
    { op: 'input', type: 'float32', index: 1 },
    { op: 'div', type: 'float32', args: [2, 3] },
    { op: 'isNan', type: 'bool', args: [4] },
    { op: 'constant', type: 'float32', value: MARK },
    { op: 'where', type: 'float32', args: [5, 6, 4] },
  ],
};

/**
 * Runs one tiny kernel. Some adapters accept every command and compute nothing, which would pass for zeros. And WGSL lets a driver do
 * without NaN and infinity, which masks and failed checks rely on.
 */
export async function selfTest(backend: Backend): Promise<void> {
  const byteLength = QUOTIENTS.length * 4;
  const [output, ...inputs] = [0, 1, 2].map(() => backend.allocate(byteLength));
  for (const [nth, input] of inputs.entries()) {
    const values = QUOTIENTS.map((pair) => pair[nth]);
    backend.write(input, encode(values, 'float32'));
  }
  backend.launch(backend.prepare(DIVIDE), { inputs, outputs: [output], scratch: [], scalars: [FACTOR] });
  const results = decode(await backend.read(output, 0, byteLength), 'float32');
  for (const buffer of [output, ...inputs]) backend.free(buffer);
  for (const [index, [a, b]] of QUOTIENTS.entries()) {
    const [exact, found] = [(FACTOR * a) / b, results[index]];
    if (found === (Number.isNaN(exact) ? MARK : exact)) continue;
    const outcome = Number.isNaN(found) ? 'a NaN that isNan missed' : found === MARK ? Number.NaN : found;
    throw new DeviceError(
      `the adapter '${backend.info.adapter}' computes wrongly: ${FACTOR} × ${a} / ${b} gave ${outcome}`,
    );
  }
}
