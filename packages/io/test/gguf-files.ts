const bytes = (array) => Buffer.from(array.buffer);
export const uint32 = (value) => bytes(Uint32Array.of(value));
export const uint64 = (value) => bytes(BigUint64Array.of(BigInt(value)));
export const text = (words) => Buffer.concat([uint64(Buffer.byteLength(words)), Buffer.from(words)]);
const padded = (data) => Buffer.concat([data], Math.ceil(data.length / 32) * 32);

/** A GGUF file from `[name, number of the type, shape, bytes]` rows, with the settings as strings or whole numbers. */
export function ggufOf(rows, settings = {}) {
  const parts = [Buffer.from('GGUF'), uint32(3), uint64(rows.length), uint64(Object.keys(settings).length)];
  for (const [key, value] of Object.entries(settings)) {
    parts.push(text(key), ...(typeof value === 'string' ? [uint32(8), text(value)] : [uint32(4), uint32(value)]));
  }
  let offset = 0;
  for (const [name, type, shape, data] of rows) {
    parts.push(text(name), uint32(shape.length), ...shape.toReversed().map(uint64), uint32(type), uint64(offset));
    offset += padded(data).length;
  }
  return Buffer.concat([padded(Buffer.concat(parts)), ...rows.map((row) => padded(row[3]))]);
}

/** A copy with `patch` written `distance` bytes after a name in the header. */
export function patched(file, name, distance, patch) {
  const copy = Buffer.from(file);
  const at = copy.indexOf(text(name));
  if (at < 0) throw new Error(`The file has no ${name}`);
  copy.set(patch, at + text(name).length + distance);
  return copy;
}

/** A handler for `serve` that has these files under any folder, honours ranges, and adds up what is asked of it. */
export function ranged(files) {
  const handle = ({ url, headers }, response) => {
    const file = files[url.replace(/\?.*/, '').split('/').at(-1)];
    if (!file) return response.writeHead(404).end();
    const [, first = 0, last] = /(\d+)-(\d*)/.exec(headers.range ?? '') ?? [];
    const part = file.subarray(Number(first), last ? Number(last) + 1 : undefined);
    const range = { 'content-range': `bytes ${first}-${Number(first) + part.length - 1}/${file.length}` };
    handle.sent += part.length;
    response.writeHead(headers.range ? 206 : 200, {
      'content-length': part.length,
      etag: '"1"',
      ...(headers.range && range),
    });
    response.end(part);
  };
  handle.sent = 0;
  return handle;
}
