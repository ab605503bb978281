import type { OperatorTable } from '../definition/operator.js';
import { ELEMENT_WISE } from './element-wise.js';
import { INDEXING } from './indexing.js';
import { PRODUCTS } from './products.js';
import { SHAPES } from './shapes.js';

/** Every built-in operator but `Constant`, `If`, `Loop` and `Scan`, which are part of a graph's structure. */
export const OPERATORS: OperatorTable = { ...ELEMENT_WISE, ...SHAPES, ...INDEXING, ...PRODUCTS };
