import type { Role } from '../rows/workload.js';
import type { Settings } from '../worker/protocol.js';
import type { Library } from './library.js';

export interface ContenderLabel {
  readonly id: string;
  readonly title: string;
  readonly role: Role;
}

interface NodeContender extends ContenderLabel {
  readonly nodeFlags?: readonly string[];
  /** Called only in the contender's own process, so that no library can disturb another. */
  load(): Promise<{ start(settings: Settings): Promise<Library<unknown>> }>;
}

interface PythonContender extends ContenderLabel {
  readonly script: string;
}

export type Contender = NodeContender | PythonContender;

export const CONTENDERS: readonly Contender[] = [
  { id: 'tensorloom', title: 'Tensorloom', role: 'ours', load: () => import('./tensorloom.js') },
  {
    id: 'jax',
    title: 'jax-js',
    role: 'peer',
    nodeFlags: 'Iterator' in globalThis ? [] : ['--harmony-iterator-helpers'],
    load: () => import('./jax.js'),
  },
  { id: 'tfjs', title: 'TF.js', role: 'peer', load: () => import('./tfjs.js') },
  { id: 'ort', title: 'ONNX Runtime', role: 'peer', load: () => import('./ort.js') },
  { id: 'torch', title: 'PyTorch CUDA', role: 'yardstick', script: 'torch_worker.py' },
];
