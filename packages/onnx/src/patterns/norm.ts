import { layerNorm, rmsNorm } from '@tensorloom/nn';
import { operator } from '../definition/operator.js';
import { peek, type Value } from '../program/graph.js';
import { constant, either, type Fusion, named, op, type Pattern, scalar, scalarOf, type Wiring } from './match.js';

/** The one axis that a mean or a sum is taken over, if it keeps that axis. */
export function axisOf(mean: Value | undefined, wiring: Wiring): number | undefined {
  const node = mean && wiring.producerOf(mean);
  const axes = peek(node?.inputs[1]);
  return node?.attributes.keepdims && axes?.length === 1 ? axes[0] : undefined;
}

/** The weight and the bias that follow are left to `compile`, which makes them the kernel's epilogue. */
export function normFusions(): Fusion[] {
  const fusion = (name: string, norm: typeof rmsNorm, term: Pattern): Fusion => {
    const square = either(op('Pow', term, constant(2)), op('Mul', term, term));
    const root = op('Sqrt', op('Add', named('variance', op('ReduceMean', square)), named('eps', scalar)));
    const inverse = either(op('Reciprocal', root), op('Div', constant(1), root));
    return {
      name,
      pattern: either(op('Div', term, root), op('Mul', term, inverse)),
      replace({ x, variance, mean = variance, eps: epsilon }, wiring) {
        const [axis, eps] = [axisOf(variance, wiring), scalarOf(epsilon) as number];
        if (axis === undefined || axis !== axisOf(mean, wiring) || !(eps >= 0)) return undefined;
        return {
          inputs: [x],
          operator: operator({
            inputs: ['tensor'],
            run: ([x]) => norm(x.transpose(axis, -1), null, { eps }).transpose(axis, -1),
          }),
        };
      },
    };
  };
  const x = named('x');
  const centred = op('Sub', x, named('mean', op('ReduceMean', x)));
  return [
    fusion('layer norm', (x, weight, options) => layerNorm(x, weight, null, options), centred),
    fusion('RMS norm', rmsNorm, x),
  ];
}
