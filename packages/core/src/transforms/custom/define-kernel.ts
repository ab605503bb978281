import { checkInteger, checkOptions, describe } from '../../data/arguments.js';
import { bytesPerElement } from '../../data/dtype.js';
import { ArgumentError, DeviceError } from '../../data/errors.js';
import { sizeOf } from '../../data/shape.js';
import type { Device } from '../../device/device.js';
import { checkDevice, defaultDevice, readyDevices } from '../../device/registry.js';
import type { Tensor } from '../../tensor/tensor.js';
import { type CalibrateOptions, measureCosts } from './calibrate.js';
import { callKernel, checkSpecs, specsOf } from './call.js';
import { completeCost, durationOf, type FullCost } from './cost.js';
import type { KernelDefinition, KernelParams, TensorSpec } from './definition.js';

/** A kernel made by `defineKernel`. Call it with a list of tensors to get a list of tensors. */
export interface DefinedKernel<Params extends KernelParams = KernelParams> {
  (inputs: readonly Tensor[], params?: Params): Tensor[];
  readonly name: string;
  /** Whether it has an implementation for the device's kind. */
  runsOn(device: Device): boolean;
  /** The bytes that a call reads. */
  inputBytes(inputs: readonly TensorSpec[]): number;
  /** The bytes that a call writes. */
  outputBytes(inputs: readonly TensorSpec[], params?: Params): number;
  /** The milliseconds that a call on `size` elements should take. */
  estimateDuration(size: number, device?: Device): number;
  /** Whether a call on `size` elements is large enough to pay for sending it to the device. */
  worthwhile(size: number, device?: Device): boolean;
  /** Replaces the estimates by measurements, transfers included, and returns them. */
  calibrate(options: CalibrateOptions<Params>): Promise<Map<Device, FullCost>>;
}

let lastId = 0;

/** Makes an op out of your own code for each kind of backend. It works under `compile` and, given a gradient, `grad`. */
export function defineKernel<Params extends KernelParams = KernelParams>(
  definition: KernelDefinition<Params>,
): DefinedKernel<Params> {
  checkDefinition(definition);
  const { name, implementations, cost } = definition;
  const id = ++lastId;
  const measured = new WeakMap<Device, FullCost>();
  const costOn = (device = defaultDevice()): FullCost =>
    measured.get(checkDevice(name, device)) ?? completeCost(name, typeof cost === 'function' ? cost(device) : cost);
  const runsOn = (device: Device) => implementations.some(({ kind }) => kind === checkDevice(name, device).kind);

  const call = (inputs: readonly Tensor[], params = {} as Params) => callKernel(definition, id, inputs, params);
  Object.defineProperty(call, 'name', { value: name });
  return Object.assign(call, {
    runsOn,
    inputBytes: (inputs: readonly TensorSpec[]) => bytesOf(checkSpecs(name, 'the inputs', inputs)),
    outputBytes: (inputs: readonly TensorSpec[], params = {} as Params) =>
      bytesOf(specsOf(definition, inputs, params).outputs),
    estimateDuration: (size: number, device?: Device) =>
      durationOf(costOn(device), checkInteger(name, 'size', size, 0)),
    worthwhile: (size: number, device?: Device) => checkInteger(name, 'size', size, 0) > costOn(device).worthwhileAbove,
    async calibrate(options: CalibrateOptions<Params>) {
      const costs = await measureCosts(call, readyDevices().filter(runsOn), options);
      for (const [device, each] of costs) measured.set(device, each);
      return costs;
    },
  });
}

/**
 * The started device on which to run a kernel for `size` elements: the quickest of those where it is worthwhile, the
 * highest priority breaking ties. If it is worthwhile nowhere, the one with the least overhead and the lowest priority.
 */
export function pickDevice<Params extends KernelParams>(kernel: DefinedKernel<Params>, size: number): Device {
  if (typeof kernel?.runsOn !== 'function') {
    throw new ArgumentError(`pickDevice: expected a kernel from defineKernel, not ${describe(kernel)}`);
  }
  const devices = readyDevices().filter(kernel.runsOn);
  if (devices.length === 0) {
    throw new DeviceError(`pickDevice: no started device runs '${kernel.name}'; start one with getDevice or init`);
  }
  const worthwhile = devices.filter((device) => kernel.worthwhile(size, device));
  const [candidates, measuredSize, preference] = worthwhile.length > 0 ? [worthwhile, size, -1] : [devices, 0, 1];
  return candidates.sort(
    (a, b) =>
      kernel.estimateDuration(measuredSize, a) - kernel.estimateDuration(measuredSize, b) ||
      preference * (a.info.priority - b.info.priority),
  )[0];
}

function bytesOf(specs: readonly TensorSpec[]): number {
  return specs.reduce((total, { shape, dtype }) => total + sizeOf(shape) * bytesPerElement(dtype), 0);
}

function checkDefinition<Params extends KernelParams>(definition: KernelDefinition<Params>): void {
  const known: (keyof KernelDefinition)[] = ['name', 'outputs', 'gradient', 'cost', 'implementations'];
  const { name, outputs, implementations } = checkOptions('defineKernel', definition, known);
  if (typeof name !== 'string' || name === '') throw new ArgumentError('defineKernel: the kernel needs a name');
  if (typeof outputs !== 'function') {
    throw new ArgumentError(`defineKernel: outputs of '${name}' must be a function that gives each { shape, dtype }`);
  }
  const isImplementation = (item: unknown) => typeof (item as { specialize?: unknown })?.specialize === 'function';
  if (!Array.isArray(implementations) || implementations.length === 0 || !implementations.every(isImplementation)) {
    throw new ArgumentError(`defineKernel: implementations of '${name}' must be a list such as [cpuKernel(…)]`);
  }
}
