import type { Bound, MatmulKernel, QuantizedMatmulKernel } from '@tensorloom/core/backend';
import { ceilDiv } from '../../device/sizes.js';
import type { Recipe } from '../../dispatch/recipe.js';
import { isAligned, Reader } from '../../wgsl/operands.js';
import { type Shader, WORKGROUP_SIZE } from '../../wgsl/shader.js';
import { lines, vec4Of } from '../../wgsl/syntax.js';
import { Codes, canLoad } from './codes.js';
import { declareFinish } from './finish.js';

// A few rows times a quantised matrix, as in decoding. A team computes four columns, and at each step a thread takes up to
// sixteen bytes of each. The weights are so small that arithmetic takes longer than memory, so x is multiplied by the bare
// codes, and each range is applied once: Σ x · (low + code · step) = low · Σ x + step · Σ x · code.
const LANES = 32;
const TEAMS = WORKGROUP_SIZE / LANES;

/** Gives the WGSL for quad number `quad` of a row of x, from step `k` on. */
function declareFactors(shader: Shader, { inputs: [x], shape }: Bound<MatmulKernel>, width: number) {
  if (x.dtype !== 'float16' || width < 8 || !isAligned(x, shape, 2, 8)) {
    const reader = new Reader(shader, 'x', x, shape, 2);
    return (row: number, quad: number) => reader.quad([`${row}u`, undefined, `k + ${4 * quad}u`]);
  }
  const addresses = shader.bind('x', x, shape, 'read', 'vec4u');
  shader.declare(
    'fn widen(pairs: vec2u) -> vec4f { return vec4(unpack2x16float(pairs.x), unpack2x16float(pairs.y)); }',
  );
  return (row: number, quad: number) =>
    `widen(x[(${addresses.of([`${row}u`])} + k) / 8u + ${quad >> 1}u].${quad % 2 === 0 ? 'xy' : 'zw'})`;
}

/**
 * 4-bit codes, two to an instruction: set into the mantissas of float16s, they come out with BIASES added. Taking those off the
 * sum costs it about eight of its 24 bits, which only a product of float16s can spare.
 */
const BIASED_PAIRS = /* wgsl */ `const BIASES = vec4f(256, 16, 256, 16);

  fn biased_values(word: u32, half: u32) -> vec4f {
    let moved = vec4(vec2(word << 2u), vec2(word >> 6u)) & vec4u(0x003c003c, 0x03c003c0, 0x003c003c, 0x03c003c0);
    let pairs = moved | (vec4u(0x5c005c00, 0x4c004c00, 0x5c005c00, 0x4c004c00) + params.zero);
    return ${vec4Of((lane) => `unpack2x16float(pairs[${lane}])[half]`)};
  }`;

export function quantizedVector(
  shader: Shader,
  product: Bound<MatmulKernel>,
  packed: Bound<QuantizedMatmulKernel>,
): Recipe {
  const [m, n, k] = product.shape;
  const width = ([4, 2].find((words) => canLoad(packed, words)) ?? 1) * packed.shape[4];
  const quads = width / 4;
  const codes = new Codes(shader, packed, width);
  const factors = declareFactors(shader, product, width);
  const isBiased = packed.shape[4] === 8 && product.inputs.slice(0, 2).every(({ dtype }) => dtype === 'float16');
  if (isBiased) shader.declare(BIASED_PAIRS);
  declareFinish(shader, product, 1);
  shader.declare(`var<workgroup> lane_sums: array<vec4f, ${m * WORKGROUP_SIZE}>;`);

  const eachRow = (line: (row: number) => string) => lines(m, line);
  const eachSum = (line: (row: number, column: number) => string) =>
    eachRow((row) => lines(4, (column) => line(row, column)));
  const multiply = (quad: number, column: number) => `{
    let values = ${isBiased ? `biased_values(codes${column}.words[${quad >> 1}], ${quad % 2}u)` : codes.values(`codes${column}`, quad)};
    ${eachSum((row, i) => `sum${row}_${column} = fma(x${row}_${quad}[${i}], values[${i}], sum${row}_${column});`)}
  }`;
  // x is summed as it is used. Summed first, all of it would stay in registers, and fewer workgroups would fit.
  const addQuad = (quad: number) => `${lines(4, (column) => multiply(quad, column))}
    ${eachRow((row) => `x_sums${row} += x${row}_${quad};`)}`;
  const applyRange = (row: number, column: number) => {
    const byCodes = `sum${row}_${column}${isBiased ? ` - dot(x_sums${row}, BIASES)` : ''}`;
    return `result${row}_${column} += dot(${codes.scale(`codes${column}`)}, vec2(dot(x_sums${row}, vec4(1.0)), ${byCodes}));`;
  };

  return shader.forEachGroup(
    'quantized vector',
    ceilDiv(n, 4 * TEAMS),
    WORKGROUP_SIZE,
    /* wgsl */ `let column = (group * ${TEAMS}u + thread / ${LANES}u) * 4u;
    ${eachSum((row, column) => `var result${row}_${column} = 0.0f;`)}
    for (var step = thread % ${LANES}u; step < ${shader.param('steps', k / width)}; step += ${LANES}u) {
      let k = step * ${width}u;
      ${lines(4, (column) => `let codes${column} = ${codes.fetch([undefined, `column + ${column}u`, 'k'])};`)}
      ${eachRow((row) => lines(quads, (quad) => `let x${row}_${quad} = ${factors(row, quad)};`))}
      ${eachRow((row) => `var x_sums${row} = vec4f();`)}
      ${eachSum((row, column) => `var sum${row}_${column} = 0.0f;`)}
      ${lines(quads, addQuad)}
      ${eachSum(applyRange)}
    }

    ${eachRow((row) => `lane_sums[thread + ${row * WORKGROUP_SIZE}u] = ${vec4Of((column) => `result${row}_${column}`)};`)}
    workgroupBarrier();
    if (thread < ${m * TEAMS}u) {
      // Each thread starts at another lane, and so in another bank.
      var sum = vec4f();
      for (var lane = 0u; lane < ${LANES}u; lane++) { sum += lane_sums[thread * ${LANES}u + (lane + thread) % ${LANES}u]; }
      finish(0u, 0u, thread / ${TEAMS}u, (group * ${TEAMS}u + thread % ${TEAMS}u) * 4u, sum);
    }`,
  );
}
