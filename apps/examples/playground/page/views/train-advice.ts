/** In a sound run, no loss is so many times the first. */
const BLOWN_UP = 2;
/** A run that ends above this share of its first loss has learned next to nothing. */
const STALLED = 0.95;

/** What the losses say of the settings, if something is wrong with them. */
export function adviceOn(losses: readonly number[], steps: number): string | undefined {
  const [first] = losses;
  if (losses.some((loss) => loss > BLOWN_UP * first)) {
    return 'The loss shot up, so the learning rate is too high. Try a tenth of it or less: 0.01 suits most runs.';
  }
  // One batch's loss is noisy.
  const last = losses.slice(-Math.ceil(steps / 10));
  const mean = last.reduce((total, loss) => total + loss, 0) / last.length;
  if (losses.length < steps || mean <= STALLED * first) return undefined;
  return 'The loss has hardly fallen. Try more steps, or a learning rate near 0.01.';
}
