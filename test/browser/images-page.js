import { cpu } from '@tensorloom/backend-cpu';
import { registerBackend } from '@tensorloom/core';
import { loadImage, pipeline } from '@tensorloom/models';

registerBackend(cpu());

const plain = ({ data, width, height }) => ({ data: [...data], width, height });

export async function decode(bytes) {
  return plain(await loadImage(new Blob([Uint8Array.from(bytes)])));
}

// The same script serves as the worker.
if (!globalThis.document) globalThis.onmessage = async ({ data }) => postMessage(await decode(data));

export function decodeInWorker(bytes) {
  const worker = new Worker(import.meta.url, { type: 'module' });
  worker.postMessage(bytes);
  return new Promise((resolve, reject) =>
    Object.assign(worker, { onmessage: ({ data }) => resolve(data), onerror: reject }),
  );
}

/** The labels of one image as a file, as an `ImageData` and on three kinds of canvas. */
export async function classify(files, bytes) {
  const folder = new Map(Object.entries(files).map(([name, content]) => [name, new Blob([Uint8Array.from(content)])]));
  const run = await pipeline('image-classification', folder);
  const blob = new Blob([Uint8Array.from(bytes)]);
  const bitmap = await createImageBitmap(blob);
  const { width, height } = bitmap;
  const canvases = [
    new OffscreenCanvas(width, height),
    Object.assign(document.createElement('canvas'), { width, height }),
  ];
  for (const canvas of canvases) canvas.getContext('2d').drawImage(bitmap, 0, 0);
  const shown = new OffscreenCanvas(width, height);
  shown.getContext('bitmaprenderer').transferFromImageBitmap(bitmap);
  return run([blob, canvases[0].getContext('2d').getImageData(0, 0, width, height), ...canvases, shown]);
}
