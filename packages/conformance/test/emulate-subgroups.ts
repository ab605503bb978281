// Rewrites a shader's subgroup operations and matrices in plain WGSL, so that any adapter can run it as one with other subgroups would.
// What it does not recognise is left as it is, and then fails to compile.
import { range } from '@tensorloom/core/backend';

export interface EmulatedUnit {
  readonly type: 'f16' | 'f32';
  readonly m: number;
  readonly n: number;
  readonly k: number;
}

/** The subgroups have `usualSize` threads, unless the shader asks for another size. */
export function emulateSubgroups(source: string, usualSize: number, unit?: EmulatedUnit): string {
  if (!source.includes('enable subgroups')) return source;
  const threads = Number(/@workgroup_size\((\d+)\)/.exec(source)?.[1]);
  const size = Number(/@subgroup_size\((\d+)\)/.exec(source)?.[1] ?? usualSize);
  const plain = source.replace(/enable [^;]*; diagnostic[^;]*;|@subgroup_size\(\d+\)/g, '').replace(
    /,\s*@builtin\(subgroup_id[^{]*\{/,
    `) { own_thread = thread; let subgroup_size = ${size}u; let subgroups = ${Math.ceil(threads / size)}u;
      let subgroup = thread / ${size}u; let subgroup_lane = thread % ${size}u;`,
  );
  const hasMatrices = unit && source.includes('subgroup_matrix');
  return `${hasMatrices ? emulateMatrices(plain, size, unit) : emulateOperations(plain, size, threads)}
    var<private> own_thread: u32;`;
}

/** A mask that reaches beyond the subgroup gives the wrong partner, as it would on a GPU. */
function emulateOperations(source: string, size: number, threads: number): string {
  const inFolds = (_: string, name: string, shuffled: string) => `workgroupBarrier();
    ${name}_shared[own_thread] = value;
    workgroupBarrier();
    let partner = ${name}_shared[own_thread ^ (mask % ${size}u)];
    workgroupBarrier();
    value = ${name}_pair(value, ${shuffled.replace(/subgroupShuffleXor|, mask/g, '').replace(/(?<!\.)\bvalue\b/g, 'partner')});`;
  return `${source
    .replace(/(?<=const mask = \d+u; )value = (\w+)_pair\(value, ([^;]*)\);/g, inFolds)
    .replace(/subgroupShuffleXor\((decay0|higher|row_sum), (\d+u)\)/g, 'shuffle_quad(vec4($1), $2).x')
    .replaceAll('subgroupShuffleXor', 'shuffle_quad')
    .replaceAll('subgroupAdd', 'add_lanes')
    .replaceAll('subgroupElect()', `(own_thread % ${size}u == 0u)`)}
    var<workgroup> lent: array<vec4f, ${threads}>;
    fn lend(value: vec4f) { workgroupBarrier(); lent[own_thread] = value; workgroupBarrier(); }
    fn shuffle_quad(value: vec4f, mask: u32) -> vec4f { lend(value); return lent[own_thread ^ (mask % ${size}u)]; }
    fn add_lanes(value: f32) -> f32 {
      lend(vec4(value));
      let first = own_thread / ${size}u * ${size}u;
      var sum = 0.0;
      for (var at = first; at < min(first + ${size}u, ${threads}u); at++) { sum += lent[at].x; }
      return sum;
    }`;
}

/** Each lane keeps four neighbouring sums, and of the factors the row and the four columns that those need. */
function emulateMatrices(source: string, size: number, { type, m, n, k }: EmulatedUnit): string {
  if (size * 4 < m * n) throw new Error(`${size} lanes cannot hold ${m} × ${n} sums`);
  const result = `subgroup_matrix_result<f32, ${n}, ${m}>`;
  const four = (entry: (i: number) => string) => range(4).map(entry).join();
  const byQuads = (entry: (first: number) => string) => `return array(${range(k / 4).map((i) => entry(4 * i))});`;
  const quad = (line: string, place: string) => `quad_at(offset + (${line}) * stride, ${place})`;
  const loader = (name: string, element: string, entry: (first: number) => string) =>
    `fn ${name}(offset: u32, stride: u32) -> array<${element}, ${k / 4}> { ${place} ${byQuads(entry)} }`;
  const place = `let lane = own_thread % ${size}u; let row = lane / ${n / 4}u % ${m}u; let column = lane % ${n / 4}u * 4u;`;
  const halves = `let cell = stage[line + place / 8u];
    let words = select(cell.xy, cell.zw, place % 8u == 4u);
    return vec4(unpack2x16float(words.x), unpack2x16float(words.y));`;
  const loads = (side: string, columns: number, rows: number) =>
    new RegExp(`subgroupMatrixLoad<subgroup_matrix_${side}<${type}, ${columns}, ${rows}>, (\\w+)>\\(&stage,`, 'g');
  return `${source
    .replace(loads('left', k, m), 'left_$1(')
    .replace(loads('right', n, k), 'right_$1(')
    .replaceAll(`subgroupMatrixLoad<${result}, row_major>(&stage,`, 'load_sums(')
    .replaceAll('subgroupMatrixStore<row_major>(&stage,', 'store_sums(')
    .replaceAll('subgroupMatrixMultiplyAccumulate', 'multiply_add')
    .replaceAll(result, 'vec4f')
    .replaceAll('bitcast<vec2u>(vec4h(', 'pack_quad((')
    // A real subgroup's loads are over before its next store, but these lanes are not in step.
    .replaceAll('if (subgroup < ', 'workgroupBarrier(); if (subgroup < ')}
    fn pack_quad(values: vec4f) -> vec2u { return vec2(pack2x16float(values.xy), pack2x16float(values.zw)); }
    fn quad_at(line: u32, place: u32) -> vec4f { ${type === 'f16' ? halves : 'return bitcast<vec4f>(stage[line + place / 4u]);'} }
    ${loader('left_row_major', 'vec4f', (first) => quad('row', `${first}u`))}
    ${loader('left_col_major', 'vec4f', (first) => `vec4(${four((i) => `${quad(`${first + i}u`, 'row & ~3u')}[row % 4u]`)})`)}
    ${loader('right_row_major', 'mat4x4f', (first) => `mat4x4f(${four((i) => quad(`${first + i}u`, 'column'))})`)}
    ${loader('right_col_major', 'mat4x4f', (first) => `transpose(mat4x4f(${four((i) => quad(`column + ${i}u`, `${first}u`))}))`)}
    fn multiply_add(left: array<vec4f, ${k / 4}>, right: array<mat4x4f, ${k / 4}>, sums: vec4f) -> vec4f {
      return sums + (${range(k / 4)
        .map((i) => `right[${i}] * left[${i}]`)
        .join(' + ')});
    }
    fn load_sums(offset: u32, stride: u32) -> vec4f { ${place} return bitcast<vec4f>(stage[offset + row * stride + column / 4u]); }
    fn store_sums(offset: u32, sums: vec4f, stride: u32) {
      ${place}
      if (lane < ${(m * n) / 4}u) { stage[offset + row * stride + column / 4u] = bitcast<vec4u>(sums); }
    }`;
}
