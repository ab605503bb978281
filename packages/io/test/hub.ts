import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { serve } from './files.js';

/** The folder in the cache of `owner/model` from a server on loopback. */
export const folderOf = (cacheDir, url) =>
  join(cacheDir, 'owner--model', `@http_3a_2f_2f127.0.0.1_3a${new URL(url).port}`);

export const commitOf = (number) => String(number).repeat(40);

export const gitHash = (bytes) => createHash('sha1').update(`blob ${bytes.length}\0`).update(bytes).digest('hex');
const TAGS = {
  hash: (bytes) => ({ etag: `"${gitHash(bytes)}"` }),
  opaque: (bytes) => ({ etag: `"v${gitHash(bytes)}"` }),
  none: () => ({}),
};

/**
 * A hub on loopback whose uploads, by number, are objects of files. Tests change `head`, and add to `dropped` (uploads)
 * and `down` (files). `before` runs ahead of each answer.
 */
export async function serveUploads(uploads, traits = {}) {
  const { tellsCommit = true, servesCommits = true, tellsCodes = true, redirects = false, tags = 'hash' } = traits;
  const hub = { head: 1, dropped: new Set(), down: new Set(), before: (_file) => {} };
  const open = (response) =>
    response
      .setHeader('access-control-allow-origin', '*')
      .setHeader('access-control-expose-headers', '*')
      .setHeader('cache-control', 'no-store');
  const send = (response, number, file) => {
    const bytes = Buffer.from(uploads[number][file]);
    const isBare = tellsCommit === 'HEAD' && response.req.method !== 'HEAD';
    response.writeHead(200, { 'content-length': bytes.length, ...TAGS[isBare ? 'none' : tags](bytes) }).end(bytes);
  };
  const storage = await serve(({ url }, response) => send(open(response), url[1], url.slice(3)));
  const server = await serve(async ({ url, method }, response) => {
    const [, revision, file] = /resolve\/([^/]+)\/(.+)/.exec(url);
    const number = revision === 'main' ? hub.head : servesCommits && Number(revision[0]);
    await hub.before(file);
    const lack = (code) => response.writeHead(404, tellsCodes ? { 'x-error-code': code } : {}).end();
    open(response);
    if (!uploads[number] || hub.dropped.has(number)) return lack('RevisionNotFound');
    const isThere = file in uploads[number];
    if ((tellsCommit === true || tellsCommit === method) && (isThere || tellsCodes))
      response.setHeader('x-repo-commit', commitOf(number));
    if (!isThere) return lack('EntryNotFound');
    if (hub.down.has(file)) return response.writeHead(503).end();
    if (!redirects) return send(response, number, file);
    response.writeHead(302, { location: `${storage.url}/${number}/${file}` }).end();
  });
  return Object.assign(hub, server);
}
