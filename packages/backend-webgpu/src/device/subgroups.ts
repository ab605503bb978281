/** The threads in a subgroup. The driver picks a power of two between these for each shader. */
export interface SubgroupSizes {
  readonly least: number;
  readonly most: number;
}

/**
 * Nothing, if kernels must do without subgroup operations. They need to know their subgroup's number too, since a thread's own
 * number says nothing about it.
 */
export function subgroupSizesOf(
  info: { readonly subgroupMinSize?: number; readonly subgroupMaxSize?: number } = {},
  features: readonly string[],
  gpu: { readonly wgslLanguageFeatures?: { has(name: string): boolean } } | undefined,
): SubgroupSizes | undefined {
  const { subgroupMinSize: least, subgroupMaxSize: most } = info;
  const areUsable = features.includes('subgroups') && gpu?.wgslLanguageFeatures?.has('subgroup_id');
  return areUsable && least && most ? { least, most } : undefined;
}
