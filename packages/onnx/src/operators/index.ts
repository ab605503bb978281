import type { OperatorTable } from '../definition/operator.js';
import { ACTIVATIONS } from './activations.js';
import { ATTENTION } from './attention.js';
import { BITS } from './bits.js';
import { CONVOLUTIONS } from './convolution.js';
import { CREATION } from './creation.js';
import { DATA_SIZED } from './data-sized.js';
import { ELEMENT_WISE } from './element-wise.js';
import { INDEXING } from './indexing.js';
import { LOSSES } from './losses.js';
import { NORMS } from './norms.js';
import { POOLING } from './pooling.js';
import { PRODUCTS } from './products.js';
import { QUANTIZATION } from './quantization.js';
import { RECURRENT_LAYERS } from './recurrent.js';
import { REDUCTIONS } from './reductions.js';
import { RESIZING } from './resize.js';
import { RUNTIME_ATTENTION } from './runtime/attention.js';
import { RUNTIME_LAYERS } from './runtime/layers.js';
import { Q_LINEAR } from './runtime/q-linear.js';
import { RUNTIME_QUANTIZATION } from './runtime/quantization.js';
import { SAMPLING } from './sampling.js';
import { SEQUENCES } from './sequences.js';
import { SHAPES } from './shapes.js';
import { SIGNALS } from './signals.js';

/** The built-in operators, under the headings that the manual lists them by. */
export const GROUPS: Readonly<Record<string, OperatorTable>> = {
  'Element-wise': ELEMENT_WISE,
  Activations: ACTIVATIONS,
  'Reductions and scans': REDUCTIONS,
  Shapes: SHAPES,
  'New and random tensors': CREATION,
  Indexing: INDEXING,
  'Sized by their data': DATA_SIZED,
  Products: PRODUCTS,
  Convolution: CONVOLUTIONS,
  Pooling: POOLING,
  Resizing: RESIZING,
  Sampling: SAMPLING,
  Attention: ATTENTION,
  Norms: NORMS,
  Recurrent: RECURRENT_LAYERS,
  Signals: SIGNALS,
  Losses: LOSSES,
  Sequences: SEQUENCES,
  Bits: BITS,
  Quantisation: QUANTIZATION,
  "ONNX Runtime's own": { ...RUNTIME_ATTENTION, ...RUNTIME_LAYERS, ...RUNTIME_QUANTIZATION, ...Q_LINEAR },
};

/** Every built-in operator but `Constant`, `If`, `Loop` and `Scan`, which are part of a graph's structure. */
export const OPERATORS: OperatorTable = Object.assign({}, ...Object.values(GROUPS));
