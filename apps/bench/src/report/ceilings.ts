import { CEILINGS } from '../worker/ceilings.js';

export const READ_CEILING_OF = { 1: 'readOnOneThread', 2: 'readOnTwoThreads' } as const;

/** Those of both suites. */
export const ALL_CEILINGS = {
  ...CEILINGS,
  readOnOneThread: { title: 'read bandwidth, 1 thread', unit: 'GB/s' },
  readOnTwoThreads: { title: 'read bandwidth, 2 threads', unit: 'GB/s' },
} as const;

export type AnyCeilingName = keyof typeof ALL_CEILINGS;
