import { existsSync } from 'node:fs';
import { join, parse } from 'node:path';
import { pathToFileURL } from 'node:url';
import { ArgumentError, type BackendPlugin } from '@tensorloom/core';
import { messageOf } from '@tensorloom/core/backend';
import { resolve } from 'import-meta-resolve';
import { isPlugin } from '../arguments.js';

/** The plugins that `module` or `module#export` stands for. Packages are looked up from the working directory. */
export async function loadPlugins(argument: string): Promise<BackendPlugin[]> {
  const [, specifier, wanted] = /^(.+)#([\w$]+)$/.exec(argument) ?? [argument, argument];
  let exports: Record<string, unknown>;
  let found: unknown;
  try {
    exports = await import(locate(specifier));
    const chosen = wanted ? exports[wanted] : (exports.default ?? guess(specifier, exports));
    found = typeof chosen === 'function' ? await chosen() : chosen;
  } catch (cause) {
    throw new ArgumentError(`Cannot load '${argument}': ${messageOf(cause)}`, { cause });
  }
  const plugins = [found].flat();
  if (plugins.length > 0 && plugins.every(isPlugin)) return plugins;
  throw new ArgumentError(
    `'${argument}' gives no backend plugin. Export one as the default, or name the export, as in '${specifier}#name'. ` +
      `It exports: ${Object.keys(exports).join(', ') || 'nothing'}.`,
  );
}

function locate(specifier: string): string {
  const isFile = parse(specifier).ext !== '' && existsSync(specifier);
  return isFile ? pathToFileURL(specifier).href : resolve(specifier, pathToFileURL(join(process.cwd(), '/')).href);
}

/** The only export, or the function that the module is named after, as `backend-cpu` is after `cpu`, or every plugin. */
function guess(specifier: string, exports: Record<string, unknown>): unknown {
  const values = Object.values(exports);
  if (values.length === 1) return values[0];
  const words = parse(specifier).name.split(/\W/);
  const namesake = words.findLast((word) => typeof exports[word] === 'function');
  return namesake ? exports[namesake] : values.filter(isPlugin);
}
