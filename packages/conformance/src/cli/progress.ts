import type { ConformanceProgress } from '../run.js';

/** Shows a run on stderr: on a terminal as one line that is redrawn, and in a log as a line for each tenth. */
export function showProgress(backend: string): (progress: ConformanceProgress) => void {
  const { stderr } = process;
  let failed = 0;
  return ({ done, total, result, next = '' }) => {
    if (result.status === 'failed') failed++;
    const line = `${backend}: ${done}/${total}, ${failed} failed`;
    const tenth = (count: number) => Math.floor((10 * count) / total);
    if (stderr.isTTY) stderr.write(`\r${`${line}  ${next}`.slice(0, (stderr.columns || 80) - 1)}\x1b[K`);
    else if (tenth(done) > tenth(done - 1)) stderr.write(`${line}\n`);
  };
}

export function clearProgress(): void {
  if (process.stderr.isTTY) process.stderr.write('\r\x1b[K');
}
