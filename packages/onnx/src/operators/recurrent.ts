import { elu, stack, type Tensor, where, zeros } from '@tensorloom/core';
import { range } from '@tensorloom/core/toolkit';
import { linear } from '@tensorloom/nn';
import { flag, float, floats, int, oneOf, strings } from '../definition/attributes.js';
import { type Attributes, type Operator, type OperatorTable, operator, type ValuesOf } from '../definition/operator.js';
import { softsign } from './activations.js';
import { FLOATS, widened } from './common.js';

type Activation = (x: Tensor) => Tensor;

/** Each with the defaults of the alpha and the beta that it takes. */
const GATES: Record<string, [apply: (x: Tensor, alpha: number, beta: number) => Tensor, ...defaults: number[]]> = {
  relu: [(x) => x.relu()],
  tanh: [(x) => x.tanh()],
  sigmoid: [(x) => x.sigmoid()],
  softsign: [softsign],
  softplus: [(x) => x.softplus()],
  leakyrelu: [(x, alpha) => x.leakyRelu(alpha), 0.01],
  thresholdedrelu: [(x, alpha) => where(x.greater(alpha), x, 0), 1],
  elu: [(x, alpha) => elu(x, alpha), 1],
  affine: [(x, alpha, beta) => x.mul(alpha).add(beta), 1, 0],
  scaledtanh: [(x, alpha, beta) => x.mul(beta).tanh().mul(alpha), 1, 1],
  hardsigmoid: [(x, alpha, beta) => x.mul(alpha).add(beta).clamp(0, 1), 0.2, 0.5],
};

const RECURRENT = {
  direction: oneOf('forward', 'reverse', 'bidirectional'),
  hidden_size: int(null),
  layout: oneOf(0, 1),
  clip: float(null),
  activations: strings(null),
  activation_alpha: floats([]),
  activation_beta: floats([]),
};

/** The alphas and betas go, in order, to the activations that take one. */
function activationsOf(names: readonly string[], values: ValuesOf<typeof RECURRENT>): Activation[] {
  const unused = [[...values.activation_alpha], [...values.activation_beta]];
  return names.map((name) => {
    const [apply, ...defaults] = GATES[name.toLowerCase()];
    const [alpha, beta] = defaults.map((fallback, i) => unused[i].shift() ?? fallback);
    return (x) => apply(x, alpha, beta);
  });
}

/** The weights and activations of one direction. */
interface Cell {
  readonly recurrence: Tensor;
  readonly bias?: Tensor;
  readonly peepholes?: Tensor;
  readonly activations: readonly Activation[];
  /** Bounds what a gate's activation gets. */
  readonly clip: Activation;
}

/** From the projected input and the states, of which the first is the output, to the next states. */
type Step<Specs extends Attributes> = (x: Tensor, states: Tensor[], cell: Cell, values: ValuesOf<Specs>) => Tensor[];

function recurrent<Specs extends Attributes>(defaults: string[], stateCount: number, own: Specs, step: Step<Specs>) {
  const countDirections = (direction: string) => (direction === 'bidirectional' ? 2 : 1);
  return operator({
    since: 7,
    inputs: ['tensor', 'tensor', 'tensor', 'tensor?', 'tensor?', 'frozen?', 'frozen?', 'tensor?'],
    attributes: { ...(own as Record<never, never>), ...RECURRENT },
    accepts: FLOATS,
    outputs: 1 + stateCount,
    refuses: ({ activations, direction }) =>
      activations !== null &&
      (activations.length < defaults.length * countDirections(direction) ||
        activations.some((name) => !Object.hasOwn(GATES, name.toLowerCase()))) &&
      `its activations ${activations.join(', ')} are not supported`,
    run([given, weights, recurrences, biases, lengths, hidden, memory, peepholes], values, { device }) {
      const { direction, layout, clip } = values;
      const timeFirst = (x: Tensor) => x.transpose(0, layout);
      const x = widened(timeFirst(given));
      const [steps, batch] = x.shape;
      const blank = zeros([batch, recurrences.shape[2]], { dtype: x.dtype, device });
      const activations = activationsOf(values.activations ?? [...defaults, ...defaults], values);

      const runs = range(countDirections(direction)).map((side) => {
        const [inputBias, bias] = biases ? widened(biases.slice(side)).chunk(2) : [];
        const cell: Cell = {
          recurrence: widened(recurrences.slice(side)),
          bias,
          peepholes: peepholes?.slice(side),
          activations: activations.slice(side * defaults.length),
          clip: (x) => (clip === null ? x : x.clamp(-clip, clip)),
        };
        const projected = linear(x, widened(weights.slice(side)), inputBias);
        let states = [hidden, memory]
          .slice(0, stateCount)
          .map((each) => (each ? widened(timeFirst(each).slice(side)) : blank));
        const outputs: Tensor[] = [];
        for (const time of side === 1 || direction === 'reverse' ? range(steps).reverse() : range(steps)) {
          const next = step(projected.slice(time), states, cell, values as never);
          const isLive = lengths?.greater(time).unsqueeze(1);
          outputs[time] = isLive ? where(isLive, next[0], 0) : next[0];
          states = states.map((old, i) => (isLive ? where(isLive, next[i], old) : next[i]));
        }
        const last = lengths ? states.map((state) => where(lengths.greater(0).unsqueeze(1), state, 0)) : states;
        return [steps > 0 ? stack(outputs) : blank.broadcastTo([0, ...blank.shape]), ...last];
      });

      const y = stack(
        runs.map(([outputs]) => outputs),
        1,
      );
      const finals = range(stateCount).map((i) =>
        stack(
          runs.map((run) => run[1 + i]),
          layout,
        ),
      );
      return [layout ? y.permute([2, 0, 1, 3]) : y, ...finals];
    },
  });
}

/** `operand` gives the input and the hidden state as the products take them. */
export function lstm(operand: Activation): Operator {
  const plain = recurrent(['sigmoid', 'tanh', 'tanh'], 2, { input_forget: flag(false) }, (x, [h, c], cell, values) => {
    const { recurrence, bias, peepholes, activations, clip } = cell;
    const [f, g, squash] = activations;
    const sums = linear(operand(h), recurrence, bias).add(x).chunk(4, 1);
    const gate = (i: number, seen: Tensor) =>
      f(clip(peepholes ? sums[i].add(seen.mul(peepholes.chunk(3)[i])) : sums[i]));
    // ONNX's order is input, output, forget, cell.
    const input = gate(0, c);
    const forget = values.input_forget ? input.neg().add(1) : gate(2, c);
    const memory = forget.mul(c).add(input.mul(g(clip(sums[3]))));
    return [gate(1, memory).mul(squash(memory)), memory];
  });
  return { ...plain, run: ([x, ...rest], ...others) => plain.run([operand(x as Tensor), ...rest], ...others) };
}

export const RECURRENT_LAYERS: OperatorTable = {
  RNN: recurrent(['tanh'], 1, {}, (x, [h], { recurrence, bias, activations: [f], clip }) => [
    f(clip(linear(h, recurrence, bias).add(x))),
  ]),
  GRU: recurrent(['sigmoid', 'tanh'], 1, { linear_before_reset: flag(false) }, (x, [h], cell, values) => {
    const { recurrence, bias, activations, clip } = cell;
    const [[f, g], size] = [activations, h.shape[1]];
    const [[gatesIn, newIn], [gateWeight, newWeight]] = [x.split(2 * size, 1), recurrence.split(2 * size)];
    const [gateBias, newBias] = bias?.split(2 * size) ?? [];
    const [update, reset] = f(clip(linear(h, gateWeight, gateBias).add(gatesIn))).chunk(2, 1);
    const recalled = values.linear_before_reset
      ? linear(h, newWeight, newBias).mul(reset)
      : linear(h.mul(reset), newWeight, newBias);
    const candidate = g(clip(recalled.add(newIn)));
    return [candidate.add(update.mul(h.sub(candidate)))];
  }),
  LSTM: lstm((x) => x),
};
