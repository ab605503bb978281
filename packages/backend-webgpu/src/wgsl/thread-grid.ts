/**
 * Defines `x` and `y`, a thread's place in a grid that is `across` threads wide. Four neighbouring threads form a square, since a
 * wide load from workgroup memory takes half the time if each thread reads the same as one of its neighbours.
 */
export function placeInGrid(across: number): string {
  return /* wgsl */ `let x = thread / 4u % ${across / 2}u * 2u + thread % 2u;
    let y = thread / ${2 * across}u * 2u + thread / 2u % 2u;`;
}
