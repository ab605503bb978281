import { FormatError } from '@tensorloom/core';
import { platform } from '#platform';
import { consume } from '../byte-stream.js';
import { readText } from '../text.js';

/** Checked before a request, because the error that `fetch` would throw quotes the token. */
export function isToken(text: string): boolean {
  return /^[!-~]*$/.test(text);
}

/** The token that `hf auth login` saved. One that this user may not read is not theirs. */
export async function readSavedToken(path: string): Promise<string | undefined> {
  const file = await platform.openFile(path).catch(() => undefined);
  const token = file && (await consume(file, async () => (file.size === 0 ? '' : readText(file, 'a token')))).trim();
  if (token && !isToken(token)) throw new FormatError(`${path} does not hold one token; run \`hf auth login\` again`);
  return token || undefined;
}
