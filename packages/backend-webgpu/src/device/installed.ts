// What must stay on disk when a program is bundled for Node. A bundle imports this file from the installed package as it
// runs, so `webgpu` and the worker are found from here, however the package manager has laid them out.

export const importDawn = () => import('webgpu');

export const SYNC_WORKER = new URL('./worker.js', import.meta.url);
