/** Without these a page has no shared memory, and the Wasm backend one thread. */
const headers = { 'Cross-Origin-Opener-Policy': 'same-origin', 'Cross-Origin-Embedder-Policy': 'require-corp' };

/** @type {import('vite').UserConfig} */
export default {
  base: './',
  // One page: any other path is a 404, which is how a model's folder tells that it lacks a file.
  appType: 'mpa',
  build: { outDir: '../dist/playground', emptyOutDir: true, target: 'es2022' },
  worker: { format: 'es' },
  server: { headers },
  preview: { headers },
};
