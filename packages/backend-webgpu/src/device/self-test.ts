import { type Backend, DeviceError, decode, encode, type MapKernel, type Operand } from '@tensorloom/core/backend';

const INPUT = [1, -2, 3.5, 1000];
const FACTOR = 3;

const VECTOR: Operand = { dtype: 'float32', strides: [1], offset: 0 };
const SCALE: MapKernel = {
  kind: 'map',
  shape: [INPUT.length],
  inputs: [VECTOR],
  outputs: [VECTOR],
  body: [
    { op: 'input', type: 'float32', index: 0 },
    { op: 'scalar', type: 'float32', index: 0 },
    { op: 'mul', type: 'float32', args: [0, 1] },
  ],
};

/** Runs one tiny kernel. Some adapters accept every command and compute nothing, which would pass for zeros. */
export async function selfTest(backend: Backend): Promise<void> {
  const bytes = encode(INPUT, 'float32');
  const [input, output] = [backend.allocate(bytes.length), backend.allocate(bytes.length)];
  backend.write(input, bytes);
  backend.launch(backend.prepare(SCALE), { inputs: [input], outputs: [output], scratch: [], scalars: [FACTOR] });
  const found = decode(await backend.read(output, 0, bytes.length), 'float32');
  backend.free(input);
  backend.free(output);
  if (INPUT.some((value, index) => found[index] !== value * FACTOR)) {
    throw new DeviceError(
      `the adapter '${backend.info.adapter}' computes wrongly: ${FACTOR} × [${INPUT}] gave [${found}]`,
    );
  }
}
