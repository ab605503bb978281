import { runConformance } from '@tensorloom/conformance';
import { plugins } from './backends.js';
import type { Handler } from './job.js';

export const conformance: Handler<'conformance'> = ({ backend, filter, seed }, { emit, signal }) =>
  runConformance(plugins[backend], { filter, seed, signal, onProgress: emit });
