import { byName, type Operand, type ProjectionKernel, secondName, WEIGHT_OPERANDS } from '@tensorloom/core/backend';
import type { Shader } from '../../wgsl/shader.js';
import { PackedLines, type Parts, widestLoad } from '../packed-lines.js';
import { columnFinder, elementsPerVector, FloatLines, liesInLines } from './lines.js';
import type { Member } from './loops.js';

/** The operands of the first weight and of any second, each under the names of the first's. */
function weightsOf<Item extends Operand>(inputs: readonly Item[]): Parts<Item>[] {
  const operands = byName(inputs);
  return [(name: string) => name, secondName]
    .map((rename) => Object.fromEntries(WEIGHT_OPERANDS.map((name) => [name, operands[rename(name)]])))
    .filter(({ weight, codes }) => weight ?? codes);
}

/** The most elements of the sum that one step can take from each factor in whole vectors. Nothing, if one lies otherwise. */
export function widestStep(kernel: ProjectionKernel): number | undefined {
  const { shape, inputs, summedLoops } = kernel;
  const { x, normWeight, normBias } = byName(inputs);
  const weights = weightsOf(inputs);
  const floats = [x, normWeight, normBias, ...weights.map(({ weight }) => weight)].filter((operand) => operand);
  if (!floats.every((operand) => liesInLines(kernel, operand))) return undefined;
  if (summedLoops === 1) {
    const width = Math.max(...floats.map(elementsPerVector));
    return shape[shape.length - 1] % width === 0 ? width : undefined;
  }
  const width = Math.min(...weights.map((parts) => widestLoad(shape, parts) ?? 0)) * shape[shape.length - 2];
  return width >= 8 ? width : undefined;
}

export type Weight = FloatLines | PackedLines;

/** The weight for each half of a workgroup's lines, or just one if the sums are not paired. */
export function declareWeights(shader: Shader, member: Member, width: number): Weight[] {
  const { kernel, name } = member;
  const finder = columnFinder(shader, member);
  const weights = weightsOf(kernel.inputs).map((parts, nth) =>
    parts.weight
      ? new FloatLines(shader, member, parts.weight, width, finder)
      : new PackedLines(shader, `${name}_weight${nth}`, kernel.shape, parts, width, finder),
  );
  return kernel.mirrored ? [weights[0], weights[0]] : weights;
}
