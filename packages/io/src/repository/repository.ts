import { ArgumentError, defaultDevice } from '@tensorloom/core';
import { describe } from '@tensorloom/core/toolkit';
import { platform } from '#platform';
import { type ByteStream, consume, type Progress, streamBlob } from '../byte-stream.js';
import { unlessNotFound } from '../download.js';
import { FileError } from '../errors.js';
import { readJsonList, readJsonObject } from '../json.js';
import { checkReadOptions } from '../options.js';
import { verifySafetensors } from '../safetensors/header.js';
import {
  type LoadSafetensorsOptions,
  readInto,
  readSafetensors,
  type Safetensors,
  type TensorReceiver,
} from '../safetensors/load.js';
import { isRemote, openUrl, pathOrUrl } from '../source.js';
import { readText } from '../text.js';
import { isHubId } from './cache-layout.js';
import { encodePath, isFileName } from './file-name.js';
import { type FileRequest, HubFolder } from './hub.js';
import type { HubOptions } from './hub-client.js';
import { readShardIndex, readShards, SHARD_INDEX, shardsWith, WEIGHTS } from './shards.js';

/** A hub id, a folder, the URL of one, or a folder's files by their names inside it, as a page gets them from a drop. */
export type RepositorySource = string | URL | ReadonlyMap<string, Blob>;

/** Options of {@link openRepository}. */
export interface RepositoryOptions extends HubOptions {
  /** Follows each download, and the reading of weights that needed none. `file` is the name inside the repository. */
  onProgress?: (progress: Progress) => void;
  signal?: AbortSignal;
}

/** The files of a model, wherever they are. Names are relative, with forward slashes, and cannot lead outside. */
export interface Repository {
  /** What messages call it. */
  readonly name: string;
  /** Whether it is a folder on the hub. */
  readonly isOnHub: boolean;
  /** Reads a file that holds a JSON object. */
  readJson(file: string): Promise<Record<string, unknown>>;
  /** As `readJson`, but gives `undefined` if there is no such file. */
  readJsonIfPresent(file: string): Promise<Record<string, unknown> | undefined>;
  /** Reads a file that holds a JSON list of objects, or gives `undefined` if there is no such file. */
  readJsonListIfPresent(file: string): Promise<Record<string, unknown>[] | undefined>;
  /** Reads a text file, or gives `undefined` if there is no such file. */
  readTextIfPresent(file: string): Promise<string | undefined>;
  /** Reads a safetensors file onto a device. */
  loadSafetensors(file: string, options?: TensorOptions): Promise<Safetensors>;
  /**
   * Reads `model.safetensors`, or else the shards that `model.safetensors.index.json` lists, a tensor at a time. The option `file`
   * names another such file or index.
   */
  readWeights(receiver: TensorReceiver, options?: WeightsOptions & { file?: string }): Promise<void>;
  /**
   * Runs `read`, which reads several files. If the hub can no longer complete the upload that the first of them came from,
   * it runs `read` once more, on the new upload. Outside it, that is a `DownloadError`.
   */
  together<Result>(read: () => Promise<Result>): Promise<Result>;
}

type TensorOptions = Omit<LoadSafetensorsOptions, 'onProgress' | 'signal'>;

interface WeightsOptions extends TensorOptions {
  /** Whether a tensor of floats is spared the conversion to `dtype`. */
  keepsType?: (name: string) => boolean;
}

export const REPOSITORY_OPTIONS = [
  'revision',
  'cacheDir',
  'endpoint',
  'token',
  'retries',
  'timeout',
  'onProgress',
  'signal',
] as const;

interface Folder {
  open(file: string, request: FileRequest): Promise<ByteStream | undefined>;
  /** Only the hub's `open` downloads all of a file. */
  peek?: HubFolder['peek'];
  /** Only the hub's files may be replaced by those of another upload, so only it has these two. */
  prepare?: HubFolder['prepare'];
  together?: HubFolder['together'];
}

/**
 * Opens a model's files: a folder, the URL of one, or an id on the Hugging Face hub. A folder wins over an id of the same
 * spelling. Files from the hub are downloaded when first read, and come from the cache after that, offline too. They
 * are all of one commit.
 *
 * @example
 * const repository = await openRepository('openai-community/gpt2', { onProgress: console.log });
 * const config = await repository.readJson('config.json');
 */
export async function openRepository(
  hubIdOrFolder: RepositorySource,
  options: RepositoryOptions = {},
): Promise<Repository> {
  checkReadOptions('openRepository', options, [...REPOSITORY_OPTIONS]);
  const { onProgress, signal } = options;
  const [name, folder] = await openFolder(hubIdOrFolder, options);

  const openIfPresent = (file: string, request: FileRequest) => {
    if (!isFileName(file)) {
      throw new ArgumentError(`${JSON.stringify(file)} is not the name of a file inside a model's folder`);
    }
    signal?.throwIfAborted();
    return folder.open(file, { onProgress, signal, ...request });
  };
  const open = async (file: string, request: FileRequest) => {
    const stream = await openIfPresent(file, request);
    if (!stream) throw new FileError(`${name} has no ${file}`);
    return stream;
  };

  const readIfPresent = async <T>(file: string, read: (stream: ByteStream) => Promise<T>) => {
    const stream = await openIfPresent(file, { optional: true, verify: read });
    return stream && consume(stream, read);
  };

  const together = <T>(read: () => Promise<T>, canRepeat = () => true) => folder.together?.(read, canRepeat) ?? read();

  return {
    name,
    isOnHub: folder instanceof HubFolder,
    together: (read) => together(read),
    readJson: async (file) => consume(await open(file, { verify: readJsonObject }), readJsonObject),
    readJsonIfPresent: (file) => readIfPresent(file, readJsonObject),
    readJsonListIfPresent: (file) => readIfPresent(file, readJsonList),
    readTextIfPresent: (file) => readIfPresent(file, readText),

    async loadSafetensors(file, loadOptions = {}) {
      checkReadOptions('loadSafetensors', loadOptions, ['device', 'dtype', 'filter']);
      const { request, onRead } = requestWeights(file, onProgress, loadOptions);
      return readSafetensors(() => open(file, request), { ...loadOptions, signal, onProgress: onRead });
    },

    async readWeights(receiver, loadOptions = {}) {
      checkReadOptions('readWeights', loadOptions, ['device', 'dtype', 'filter', 'keepsType', 'file']);
      if (typeof receiver?.add !== 'function') {
        throw new ArgumentError(`readWeights: the receiver must have an add method, but is ${describe(receiver)}`);
      }
      const { device = defaultDevice(), file: named } = loadOptions;
      const read = async (file: string, into: TensorReceiver, report: typeof onProgress, optional = false) => {
        const { request, onRead } = requestWeights(file, report, loadOptions);
        const stream = await (optional ? openIfPresent(file, { ...request, optional }) : open(file, request));
        const readOptions = { ...loadOptions, device, signal, onProgress: onRead };
        return stream && consume(stream, () => readInto(into, stream, readOptions, loadOptions.keepsType));
      };

      let hasBegun = false;
      const watched: TensorReceiver = {
        begin(names) {
          hasBegun = true;
          receiver.begin?.(names);
        },
        add: (name, tensor) => receiver.add(name, tensor),
      };
      const readAll = async () => {
        if (!named?.endsWith('.json') && (await read(named ?? WEIGHTS, watched, onProgress, !named))) return;
        const index = await readIfPresent(named ?? SHARD_INDEX, readShardIndex);
        const needed = index ? shardsWith(index, loadOptions.filter) : [];
        if (index) await folder.prepare?.(needed);
        // With neither file, asking for the usual one gives the error that fits the place.
        await (index
          ? readShards(index, needed, read, watched, onProgress)
          : read(named ?? WEIGHTS, watched, onProgress));
      };
      // What the receiver has been given cannot be taken back.
      await together(readAll, () => !hasBegun);
    },
  };
}

/** Weights are reported once, so that their bar never runs backwards: as they download, or else as they are read. */
function requestWeights(file: string, onProgress: RepositoryOptions['onProgress'], { filter }: TensorOptions) {
  let downloaded = false;
  const onDownload = (progress: Progress) => {
    downloaded = true;
    onProgress?.(progress);
  };
  return {
    request: { verify: verifySafetensors, onProgress: onDownload, willSeek: filter !== undefined },
    onRead: (progress: Progress) => downloaded || onProgress?.({ ...progress, file }),
  };
}

/** Gives the folder, and what messages call it. */
export async function openFolder(source: RepositorySource, options: RepositoryOptions): Promise<[string, Folder]> {
  if (isFileMap(source)) return ['the given folder', folderOfBlobs(source)];
  return [String(source), await findFolder(pathOrUrl(source), options)];
}

function isFileMap(source: RepositorySource): source is ReadonlyMap<string, Blob> {
  return source instanceof Map;
}

function folderOfBlobs(files: ReadonlyMap<string, Blob>): Folder {
  for (const [file, blob] of files) {
    if (blob instanceof Blob) continue;
    throw new ArgumentError(`openRepository: ${describe(file)} must be a Blob or a File, but is ${describe(blob)}`);
  }
  return {
    async open(file) {
      const blob = files.get(file);
      return blob && streamBlob(blob, file);
    },
  };
}

function folderOnServer(folder: URL, { retries, timeout }: HubOptions): Folder {
  const request = (file: string, signal?: AbortSignal, willSeek?: boolean) => {
    const url = new URL(folder);
    url.pathname = `${url.pathname.replace(/\/$/, '')}/${encodePath(file)}`;
    return openUrl(url, { retries, timeout, signal, willSeek }).catch(unlessNotFound);
  };
  return {
    async open(file, { optional, signal, willSeek }) {
      const found = await request(file, signal, willSeek);
      if (!(optional && found?.isPage)) return found;
      await found.close();
      // Vite, like any host of a single-page app, answers for every missing file with the app's page.
      const missing = await request('no-such-file', signal);
      await missing?.close();
      return missing?.isPage ? undefined : request(file, signal, willSeek);
    },
  };
}

async function findFolder(place: string | URL, options: RepositoryOptions): Promise<Folder> {
  const url = isRemote(place) ? new URL(place) : await platform.findFolder(place);
  if (url && isRemote(url)) return folderOnServer(url, options);
  if (url) return { open: (file, { signal }) => platform.openFile(new URL(encodePath(file), url), { signal }) };
  if (typeof place === 'string' && isHubId(place)) return new HubFolder(place, options);
  throw new FileError(`"${place}" is neither a folder nor a hub id such as "openai-community/gpt2"`);
}
