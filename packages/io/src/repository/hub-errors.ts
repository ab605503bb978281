import { DownloadError, type DownloadReason } from '../errors.js';

const CODES = new Map<string | null, DownloadReason>([
  ['RepoNotFound', 'no-model'],
  ['RevisionNotFound', 'no-revision'],
  ['EntryNotFound', 'no-file'],
  ['GatedRepo', 'gated'],
]);

/** The hub has no codes for these two, and huggingface_hub also knows them by their words. */
const MESSAGES = new Map<string | null, DownloadReason>([
  ['Access to this resource is disabled.', 'disabled'],
  ['Invalid credentials in Authorization header', 'bad-token'],
]);

const LONGEST_QUOTE = 300;

/** Adds to an error for an HTTP status what the headers of that answer say. */
export function withHubReason(error: DownloadError, headers: Headers): DownloadError {
  const [code, words] = [headers.get('x-error-code'), headers.get('x-error-message')];
  const reason = CODES.get(code) ?? MESSAGES.get(words) ?? error.reason;
  const quote = (words ?? code)?.slice(0, LONGEST_QUOTE);
  return new DownloadError(quote ? `${error.message} (${quote})` : error.message, { status: error.status, reason });
}

/** Whether it is a 404 that does not blame the model or the revision. */
export function mayLackOnlyFile(error: DownloadError | undefined): boolean {
  return error?.reason === 'no-file' || error?.reason === 'not-found';
}

/** Adds what the user can do about it. */
export function withAdvice(error: DownloadError, id: string, revision: string, file: string): DownloadError {
  const token = 'a token that may read it, in HF_TOKEN or from `hf auth login`';
  const uncached = `The cache has no ${file} of "${id}" to work offline with`;
  const advice: Partial<Record<DownloadReason, string>> = {
    unreachable: uncached,
    offline: uncached,
    'no-model': `There is no folder "${id}", and no model of that name. A private one needs ${token}`,
    'no-revision': `"${id}" has no revision "${revision}"`,
    'no-file': `"${id}" has no ${file}`,
    'not-found': `There is no folder "${id}", and no model of that name with a ${file}`,
    gated: `"${id}" is gated: ask for access on its page, and give ${token}`,
    disabled: `The hub has disabled "${id}"`,
    'bad-token': 'The token is not valid: replace it in HF_TOKEN, or with `hf auth login`',
    forbidden: `Check the name "${id}"; a private or gated model needs ${token}`,
  };
  const { message, status, reason, cause } = error;
  return advice[reason] ? new DownloadError(`${message}. ${advice[reason]}`, { status, reason, cause }) : error;
}
