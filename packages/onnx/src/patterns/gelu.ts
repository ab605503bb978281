import { operator } from '../definition/operator.js';
import { constant, either, type Fusion, named, op, type Pattern } from './match.js';

export function geluFusions(): Fusion[] {
  const [x, half] = [named('x'), constant(0.5)];
  const fusion = (approximate: 'none' | 'tanh', curve: Pattern): Fusion => {
    const gate = op('Add', curve, constant(1));
    return {
      name: 'GELU',
      pattern: either(
        op('Mul', op('Mul', x, gate), half),
        op('Mul', op('Mul', x, half), gate),
        op('Mul', op('Mul', gate, half), x),
      ),
      replace: ({ x }) => ({
        inputs: [x],
        operator: operator({ inputs: ['tensor'], run: ([x]) => x.gelu({ approximate }) }),
      }),
    };
  };
  const cube = either(op('Pow', x, constant(3)), op('Mul', op('Mul', x, x), x));
  const polynomial = op('Add', x, op('Mul', cube, constant(0.044715)));
  return [
    fusion('none', op('Erf', either(op('Div', x, constant(Math.SQRT2)), op('Mul', x, constant(Math.SQRT1_2))))),
    fusion('tanh', op('Tanh', op('Mul', polynomial, constant(Math.sqrt(2 / Math.PI))))),
  ];
}
