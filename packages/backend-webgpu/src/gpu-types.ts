// The public types name WebGPU's only through these, so that they compile whether or not a project has WebGPU's types.

type InstanceOfGlobal<Name extends string> =
  typeof globalThis extends Record<Name, { prototype: infer Instance }> ? Instance : unknown;

export type GpuDevice = InstanceOfGlobal<'GPUDevice'>;
export type GpuBuffer = InstanceOfGlobal<'GPUBuffer'>;
