/** In milliseconds. Generous, since the large cases take long on a slow backend that is right. */
export const DEFAULT_TIMEOUT = 300_000;

/** The longest delay that a timer takes. Above it, it fires at once. */
const LONGEST_TIMER = 2 ** 31 - 1;

/** Settles as `work` does, or rejects once `milliseconds` have passed. */
export function within<Result>(milliseconds: number, work: Promise<Result>): Promise<Result> {
  return new Promise((resolve, reject) => {
    const expire = () => reject(new Error(`the backend did not answer within ${milliseconds / 1000} s`));
    const timer = setTimeout(expire, Math.min(milliseconds, LONGEST_TIMER));
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
