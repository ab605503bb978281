// WebGPU's constants are globals in browsers but not in Node, and a library should not define globals.

export const USAGE = {
  mapRead: 0x1,
  mapWrite: 0x2,
  copySource: 0x4,
  copyTarget: 0x8,
  uniform: 0x40,
  storage: 0x80,
  queryResolve: 0x200,
};
export const COMPUTE_STAGE = 0x4;
export const MAP_READ = 0x1;
export const MAP_WRITE = 0x2;
