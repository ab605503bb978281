/** A stream of numbers in [0, 1). */
export type Random = () => number;

/** Each case has a stream of its own, so its inputs do not depend on which other cases run. */
export function randomFor(seed: number, name: string): Random {
  let state = 0;
  for (const character of `${seed} ${name}`) state = mix(state + character.charCodeAt(0));
  return () => {
    state = (state + 0x9e3779b9) | 0;
    return mix(state) / 2 ** 32;
  };
}

function mix(word: number): number {
  const once = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return (twice ^ (twice >>> 16)) >>> 0;
}
