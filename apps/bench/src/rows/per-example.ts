// The row of per-example gradients, and its right answer. The network is `w2 · tanh(w1 · x / √inputs + b1) + b2`, and an example's
// loss is the sum of its squared errors.
import { type Elements, inputElements } from './inputs.js';
import { sizeOf, timesBestPeer, type Workload } from './workload.js';

/** The gradients differ in shape, so all are read as rows of this length. */
const OUTPUTS = 16;

export function perExampleRow(isSoftware: boolean): Workload {
  const [batch, inputs, hidden] = isSoftware ? [8, 48, 32] : [128, 784, 128];
  const parameters = [[hidden, inputs], [hidden], [OUTPUTS, hidden], [OUTPUTS]];
  const heights = parameters.map((shape) => (batch * sizeOf(shape)) / OUTPUTS);
  return {
    name: `per-example gradients of a small network, ${inputs}-${hidden}-${OUTPUTS}, batch ${batch} f32`,
    group: 'Training',
    operation: { kind: 'perExampleGradients' },
    dtype: 'float32',
    inputs: [...parameters, [batch, inputs], [batch, OUTPUTS]],
    output: [heights.reduce((a, b) => a + b), OUTPUTS],
    heights,
    copies: 1,
    metric: { unit: 'µs a call' },
    targets: [timesBestPeer(1)],
  };
}

/** The elements of the four gradients, one after the other. */
export function perExampleAnswer(workload: Workload): Elements {
  const [[hidden, inputs], , , , [batch]] = workload.inputs;
  const [w1, b1, w2, b2, xs, targets] = inputElements(workload);
  const sum = (count: number, term: Elements) => list(count, term).reduce((a, b) => a + b);
  const list = (length: number, element: Elements) => Array.from({ length }, (_, i) => element(i));
  /** For each parameter, the gradient's element at an index. */
  const gradientsOf = (example: number): Elements[] => {
    const x = list(inputs, (i) => xs(example * inputs + i) / Math.sqrt(inputs));
    const h = list(hidden, (j) => Math.tanh(sum(inputs, (i) => w1(j * inputs + i) * x[i]) + b1(j)));
    const outputOf = (k: number) => sum(hidden, (j) => w2(k * hidden + j) * h[j]) + b2(k);
    const byOutput = list(OUTPUTS, (k) => 2 * (outputOf(k) - targets(example * OUTPUTS + k)));
    const byHidden = list(hidden, (j) => (1 - h[j] ** 2) * sum(OUTPUTS, (k) => byOutput[k] * w2(k * hidden + j)));
    const outer = (rows: number[], columns: number[]) => (at: number) =>
      rows[Math.floor(at / columns.length)] * columns[at % columns.length];
    return [outer(byHidden, x), (j) => byHidden[j], outer(byOutput, h), (k) => byOutput[k]];
  };

  const sizes = workload.inputs.slice(0, 4).map(sizeOf);
  const known = new Map<number, Elements[]>();
  return (index) => {
    let [part, at] = [0, index];
    for (; at >= batch * sizes[part]; part++) at -= batch * sizes[part];
    const example = Math.floor(at / sizes[part]);
    const gradients = known.get(example) ?? gradientsOf(example);
    known.set(example, gradients);
    return gradients[part](at % sizes[part]);
  };
}
