// Reads where a model is from what a visitor has typed or dropped.
import { isFirstGguf } from '../../gguf-parts.js';
import type { ModelSource } from '../../protocol.js';
import type { Folder } from '../ui/file-drop.js';

export const HUB = 'https://huggingface.co';

/** An id, perhaps with a GGUF file's path after it. In the address of its page, a revision lies between the two. */
const ON_HUB = /^([\w.-]+(?:\/[\w.-]+)?)(?:\/(?:tree|blob|resolve)\/([^/]+))?(?:\/(.+\.gguf))?\/?$/i;

export function hubSource(typed: string, mirror: string): ModelSource {
  const endpoint = mirror.trim() || HUB;
  if (!/^https?:\/\/./i.test(endpoint) || !URL.canParse(endpoint)) {
    throw new Error('The address of the hub or mirror starts with https:// or http://.');
  }
  const path = typed.replace(/^(https:\/\/)?(huggingface|hf)\.co\/([^?#]*).*/, '$3');
  const [, name, revision, gguf] = ON_HUB.exec(path) ?? [];
  if (!name || name.endsWith('.gguf')) {
    throw new Error('Name a model on the hub as owner/name, or as owner/name/file.gguf. Or drop one here.');
  }
  return { kind: 'hub', name, gguf, revision, endpoint };
}

let drops = 0;

/** A folder with safetensors is loaded from those, and any other from its one GGUF file. */
export function folderSource({ name, files }: Folder): ModelSource {
  // Macs leave a hidden twin beside each file on some drives.
  const own = [...files.keys()].filter((path) => !path.includes('/') && !path.startsWith('.'));
  const hasSafetensors = own.some((path) => path.endsWith('.safetensors'));
  const ggufs = hasSafetensors ? [] : own.filter(isFirstGguf).sort();
  if (ggufs.length > 1) throw new Error(`Choose one of these GGUF files: ${ggufs.join(', ')}.`);
  if (ggufs.length === 0 && !own.some((path) => path.endsWith('.json'))) {
    throw new Error('That is no model. Give a folder with its config.json, or a GGUF file with all its parts.');
  }
  return { kind: 'folder', name, gguf: ggufs[0], files, id: ++drops };
}
