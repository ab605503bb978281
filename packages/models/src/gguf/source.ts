import { ArgumentError } from '@tensorloom/core';
import { describe } from '@tensorloom/core/toolkit';
import { openRepository, type Repository, type RepositoryOptions, type RepositorySource } from '@tensorloom/io';

/** Where in a folder or on the hub a model is, and how to get there. */
export interface SourceOptions extends RepositoryOptions {
  /** The name of a GGUF file there, which has the model in place of the usual files. */
  file?: string;
}

/** Opens a model's folder, or a GGUF file as though it were one. */
export async function openModelSource(source: RepositorySource, options: SourceOptions): Promise<Repository> {
  const { file, ...rest } = Object(options) as SourceOptions;
  if (file === undefined && !namesGguf(source))
    return openRepository(source, 'file' in Object(options) ? rest : options);
  if (file !== undefined && namesGguf(source)) {
    throw new ArgumentError(`${describe(source)} is a GGUF file already, so leave the option file out`);
  }
  // Loaded on first use, so that a page without such a model does not fetch the code.
  return (await import('./repository.js')).openGgufRepository(source, options);
}

export function namesGguf(source: RepositorySource): boolean {
  const isUrl = source instanceof URL || (typeof source === 'string' && /^(https?|file):/i.test(source));
  return /\.gguf$/i.test(isUrl ? String(source).replace(/[?#].*/s, '') : typeof source === 'string' ? source : '');
}
