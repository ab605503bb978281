/** Still a draft, so browsers may offer it with another syntax than the one that the kernels use. */
export const SUBGROUP_MATRIX = 'chromium-experimental-subgroup-matrix';

/** The matrices that a subgroup multiplies in hardware: float16 `m` × `k` by `k` × `n`, into float32. */
export interface MatrixUnit {
  readonly m: number;
  readonly n: number;
  readonly k: number;
  /** The most threads in a subgroup. */
  readonly lanes: number;
}

interface MatrixInfo {
  readonly subgroupMaxSize?: number;
  readonly subgroupMatrixConfigs?: Iterable<{
    readonly componentType: string;
    readonly resultComponentType: string;
    readonly M: number;
    readonly N: number;
    readonly K: number;
  }>;
}

/** The largest on offer. Its sides must be whole vectors of eight float16s. */
export function matrixUnitOf(info: MatrixInfo = {}, features: readonly string[]): MatrixUnit | undefined {
  const { subgroupMaxSize: lanes, subgroupMatrixConfigs = [] } = info;
  if (!lanes || ![SUBGROUP_MATRIX, 'shader-f16', 'subgroups'].every((name) => features.includes(name)))
    return undefined;
  return [...subgroupMatrixConfigs]
    .filter(({ componentType, resultComponentType }) => componentType === 'f16' && resultComponentType === 'f32')
    .map(({ M: m, N: n, K: k }) => ({ m, n, k, lanes }))
    .filter(({ m, n, k }) => [m, n, k].every((side) => side === 8 || side === 16))
    .sort((a, b) => b.m * b.n * b.k - a.m * a.n * a.k)[0];
}
