// A model's folder in the cache holds a folder for each endpoint, whose name starts with @. That one holds:
//
//   COMMIT/FILE            A file of that commit.
//   REVISION/FILE          A file whose commit nobody told, as from some mirrors.
//   REVISION@N-TIME/FILE   Likewise, after the mirror's files have changed.
//   …/.absent/FILE         In any of those, a note that there is no such file.
//   REVISION/.uploads/N    The Nth upload that the revision has stood for. The last one holds.
//   .versions/…            The server's version of a file whose commit nobody told.
//
// Earlier versions put the same straight into the model's folder, whatever the endpoint. Those files are only read.
// Records are only ever added, and files never move, so processes need no lock and a crash leaves nothing half done.

/** An entry is the name of a file, or this before it. */
export const ABSENT = '.absent/';
export const RECORDS = '.uploads/';
export const VERSIONS = '.versions/';

export function isHubId(id: string): boolean {
  return /^\w[\w.-]*(\/\w[\w.-]*)?$/.test(id) && !/\.\.|--/.test(id);
}

export function isCommit(revision: string): boolean {
  return /^[\da-f]{40}$/.test(revision);
}

export function isWeights(entry: string): boolean {
  return /\.(safetensors|gguf|onnx)$/.test(entry) && !entry.startsWith(ABSENT);
}

export function modelFolderOf(id: string): string {
  return id.replace('/', '--');
}

/** Capitals are escaped too, since a file system may ignore case. A parsed URL is all ASCII. */
export function endpointFolderOf(endpoint: string): string {
  const { origin, pathname } = new URL(endpoint);
  const address = (origin + pathname).replace(/^https:\/\/|\/+$/g, '');
  return `@${address.replace(/[^a-z\d.-]/g, (character) => `_${character.charCodeAt(0).toString(16)}`)}`;
}

export function endpointOf(folder: string): string {
  const address = folder.slice(1).replace(/_([\da-f]{2})/g, (_, code) => String.fromCharCode(Number(`0x${code}`)));
  return address.startsWith('http://') ? address : `https://${address}`;
}
