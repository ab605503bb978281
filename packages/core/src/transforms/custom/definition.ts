import type { DType } from '../../data/dtype.js';
import type { Shape } from '../../data/shape.js';
import type { Device } from '../../device/device.js';
import type { Tensor } from '../../tensor/tensor.js';
import type { KernelCost } from './cost.js';

/** A tensor without its values. Every tensor is one. */
export interface TensorSpec {
  readonly shape: Shape;
  readonly dtype: DType;
}

/** A custom kernel's scalar parameters. They are passed at launch, so other values do not compile it again. */
export type KernelParams = Readonly<Record<string, number>>;

/** One call of a custom kernel, without the tensors' values. */
export interface KernelCall {
  readonly inputs: readonly TensorSpec[];
  readonly outputs: readonly TensorSpec[];
  readonly params: KernelParams;
}

/** A custom kernel's code for one kind of backend. Each backend exports a helper that makes one. */
export interface KernelImplementation {
  readonly kind: string;
  /** What the backend is to find in `kernel.code`. What differs between calls must be plain data. */
  specialize(call: KernelCall): unknown;
}

/** What `gradient` is given. */
export interface GradientContext<Params> {
  readonly inputs: readonly Tensor[];
  readonly outputs: readonly Tensor[];
  /** One for each output. */
  readonly cotangents: readonly Tensor[];
  readonly params: Params;
}

/** What `defineKernel` makes an op from. */
export interface KernelDefinition<Params extends KernelParams = KernelParams> {
  /** Shown in errors and profiles. */
  readonly name: string;
  /** The shape and dtype of each output. This is also the place to refuse bad inputs, by throwing. */
  readonly outputs: (inputs: readonly TensorSpec[], params: Params) => readonly TensorSpec[];
  /** The gradient of each input, or `null` for one that has none. Without it, `grad` through the kernel throws. */
  readonly gradient?: (context: GradientContext<Params>) => readonly (Tensor | null | undefined)[];
  /** Replaces parts of the default estimate, until `calibrate` measures. */
  readonly cost?: KernelCost | ((device: Device) => KernelCost);
  /** Matched to a device by its `kind`. */
  readonly implementations: readonly KernelImplementation[];
}
