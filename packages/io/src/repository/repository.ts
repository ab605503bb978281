import { ArgumentError } from '@tensorloom/core';
import { platform } from '#platform';
import { type ByteStream, consume, type Progress } from '../byte-stream.js';
import { download, unlessNotFound } from '../download.js';
import { FileError } from '../errors.js';
import { readJsonObject } from '../json.js';
import { checkReadOptions } from '../options.js';
import { verifySafetensors } from '../safetensors/header.js';
import { type LoadSafetensorsOptions, readSafetensors, type Safetensors } from '../safetensors/load.js';
import { isRemote, pathOrUrl } from '../source.js';
import { encodePath, type FileRequest, HubFolder, type HubOptions, isHubId } from './hub.js';

/** Options of {@link openRepository}. */
export interface RepositoryOptions extends HubOptions {
  /** Follows each download, and the reading of weights that needed none. `file` is the name inside the repository. */
  onProgress?: (progress: Progress) => void;
  signal?: AbortSignal;
}

/** The files of a model, wherever they are. Names are relative, with forward slashes, and cannot lead outside. */
export interface Repository {
  /** Reads a file that holds a JSON object. */
  readJson(file: string): Promise<Record<string, unknown>>;
  /** As `readJson`, but gives `undefined` if there is no such file. */
  readJsonIfPresent(file: string): Promise<Record<string, unknown> | undefined>;
  /** Reads a safetensors file onto a device. */
  loadSafetensors(file: string, options?: Omit<LoadSafetensorsOptions, 'onProgress' | 'signal'>): Promise<Safetensors>;
}

const OPTIONS = ['revision', 'cacheDir', 'endpoint', 'token', 'retries', 'onProgress', 'signal'] as const;

interface Folder {
  open(file: string, request: FileRequest): Promise<ByteStream | undefined>;
}

/**
 * Opens a model's files: a folder, the URL of one, or an id on the Hugging Face hub. A folder wins over an id of the same
 * spelling. Files from the hub are downloaded when first read, and come from the cache after that, offline too.
 *
 * @example
 * const repository = await openRepository('openai-community/gpt2', { onProgress: console.log });
 * const config = await repository.readJson('config.json');
 */
export async function openRepository(
  hubIdOrFolder: string | URL,
  options: RepositoryOptions = {},
): Promise<Repository> {
  checkReadOptions('openRepository', options, [...OPTIONS]);
  const { onProgress, signal } = options;
  const folder = await findFolder(pathOrUrl(hubIdOrFolder), options);

  const openIfPresent = (file: string, request: FileRequest) => {
    checkFileName(file);
    signal?.throwIfAborted();
    return folder.open(file, { onProgress, signal, ...request });
  };
  const open = async (file: string, request: FileRequest) => {
    const stream = await openIfPresent(file, request);
    if (!stream) throw new FileError(`${hubIdOrFolder} has no ${file}`);
    return stream;
  };

  return {
    readJson: async (file) => consume(await open(file, { verify: readJsonObject }), readJsonObject),

    async readJsonIfPresent(file) {
      const stream = await openIfPresent(file, { optional: true, verify: readJsonObject });
      return stream && consume(stream, readJsonObject);
    },

    async loadSafetensors(file, loadOptions = {}) {
      checkReadOptions('loadSafetensors', loadOptions, ['device', 'dtype', 'filter']);
      // A file is reported once, so that its bar never runs backwards: as it downloads, or else as it is read.
      let downloaded = false;
      const onDownload = (progress: Progress) => {
        downloaded = true;
        onProgress?.(progress);
      };
      return readSafetensors(() => open(file, { verify: verifySafetensors, onProgress: onDownload }), {
        ...loadOptions,
        signal,
        onProgress: (progress) => downloaded || onProgress?.({ ...progress, file }),
      });
    },
  };
}

async function findFolder(place: string | URL, options: HubOptions): Promise<Folder> {
  if (isRemote(place)) {
    return {
      open(file, { signal }) {
        const url = new URL(place);
        url.pathname = `${url.pathname.replace(/\/$/, '')}/${encodePath(file)}`;
        return download(url, { retries: options.retries, signal }).catch(unlessNotFound);
      },
    };
  }
  const url = await platform.findFolder(place);
  if (url) return { open: (file, { signal }) => platform.openFile(new URL(encodePath(file), url), signal) };
  if (typeof place === 'string' && isHubId(place)) return new HubFolder(place, options);
  throw new FileError(`"${place}" is neither a folder nor a hub id such as "openai-community/gpt2"`);
}

function checkFileName(file: string): void {
  if (typeof file !== 'string' || /[\\:\0]/.test(file) || file.split('/').some((part) => /^[. ]*$/.test(part))) {
    throw new ArgumentError(`${JSON.stringify(file)} is not the name of a file inside a model's folder`);
  }
}
