import type { RepositorySource } from '@tensorloom/io';
import type { SourceOptions } from '../gguf/source.js';
import { readTokenizerFiles } from './folder.js';
import type { ChatTokenizer } from './tokenizer.js';

/**
 * Loads a model's tokenizer: from a folder, the URL of one, or the Hugging Face hub. A GGUF file's tokenizer is
 * read from its header, by a path or URL that ends in `.gguf` or by `file`.
 *
 * @example
 * const tokenizer = await loadTokenizer('openai-community/gpt2');
 * tokenizer.encode('Hello world'); // [15496, 995]
 */
export async function loadTokenizer(
  hubIdOrFolder: RepositorySource,
  options: SourceOptions = {},
): Promise<ChatTokenizer> {
  const files = await readTokenizerFiles(hubIdOrFolder, options);
  // Loaded on first use, which keeps this package quick to import.
  return (await import('./build.js')).buildTokenizer(files);
}
