const THREE_DIGITS = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });

export function formatNumber(value: number): string {
  return THREE_DIGITS.format(value);
}

/** Such as "1 step" and "1,200 steps". */
export function formatCount(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

/** A run that diverges has losses of dozens of digits. */
export function formatLoss(loss: number): string {
  return loss < 1000 ? loss.toFixed(3) : loss.toExponential(2);
}

export function formatBytes(bytes: number): string {
  const units = ['bytes', 'kB', 'MB', 'GB'];
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), units.length - 1);
  return `${formatNumber(bytes / 1000 ** power)} ${units[power]}`;
}
