import { checkNumber, describe } from '../../data/arguments.js';
import { checkDType } from '../../data/dtype.js';
import { ArgumentError, DeviceError } from '../../data/errors.js';
import { checkShape, type Shape, sizeOf } from '../../data/shape.js';
import { defaultDevice } from '../../device/registry.js';
import type { CustomKernel, Operand } from '../../kernel/kernel.js';
import { zeros } from '../../ops/create.js';
import { contiguous } from '../../ops/view.js';
import { launch } from '../../tensor/launch.js';
import { scope } from '../../tensor/scope.js';
import { blankValue, commonDevice, type Value } from '../../tensor/storage.js';
import { recordGradient, refuseGradient } from '../../tensor/tape.js';
import { checkTensor, Tensor } from '../../tensor/tensor.js';
import { checkGradient } from '../grad/custom-grad.js';
import type { KernelDefinition, KernelParams, TensorSpec } from './definition.js';

/** The checked shapes and dtypes of a call. */
export function specsOf<Params extends KernelParams>(
  { name, outputs }: KernelDefinition<Params>,
  given: readonly TensorSpec[],
  params: Params,
): { inputs: TensorSpec[]; outputs: TensorSpec[] } {
  const inputs = checkSpecs(name, 'the inputs', given);
  return { inputs, outputs: checkSpecs(name, 'the result of outputs()', outputs(inputs, params)) };
}

export function checkSpecs(name: string, what: string, specs: readonly TensorSpec[]): TensorSpec[] {
  if (!Array.isArray(specs)) throw new ArgumentError(`${name}: ${what} must be a list, not ${describe(specs)}`);
  return specs.map((spec) => ({ shape: checkShape(name, spec?.shape), dtype: checkDType(name, spec.dtype) }));
}

export function callKernel<Params extends KernelParams>(
  definition: KernelDefinition<Params>,
  id: number,
  tensors: readonly Tensor[],
  params: Params,
): Tensor[] {
  const { name, implementations } = definition;
  if (!Array.isArray(tensors)) throw new ArgumentError(`${name}: expected a list of tensors, not ${describe(tensors)}`);
  if (typeof params !== 'object' || params === null) {
    throw new ArgumentError(`${name}: params must be an object of numbers, not ${describe(params)}`);
  }
  const values = tensors.map((tensor) => checkTensor(name, tensor).value);
  const device = values.length > 0 ? commonDevice(name, values) : defaultDevice();
  const implementation = implementations.find(({ kind }) => kind === device.kind);
  if (!implementation) {
    const kinds = implementations.map(({ kind }) => kind).join(', ');
    throw new DeviceError(
      `${name}: there is no implementation for '${device.name}' (kind ${device.kind}), only for ${kinds}`,
    );
  }
  const paramNames = Object.keys(params).sort();
  const scalars = paramNames.map((key) => checkNumber(name, `parameter ${key}`, params[key]));
  const specs = specsOf(definition, tensors, params);

  return scope(() => {
    const inputs = tensors.map((tensor) => contiguous(tensor).value);
    const outputs = specs.outputs.map(({ dtype, shape }) => blankValue(device, dtype, shape));
    if (outputs.some(({ storage }) => storage.length > 0)) {
      const kernel: CustomKernel = {
        kind: 'custom',
        name,
        id,
        shape: [],
        inputs: inputs.map((input, index) => ({ ...wholeOperand(input), name: `input${index}` })),
        outputs: outputs.map(wholeOperand),
        inputShapes: inputs.map(frozenShapeOf),
        outputShapes: outputs.map(frozenShapeOf),
        paramNames,
        code: implementation.specialize({ ...specs, params }),
      };
      // An empty input may have no buffer, but the kernel must bind something.
      const bound = inputs.map((input) => (sizeOf(input.shape) > 0 ? input : zeros([], { device }).value));
      launch({ kernel, inputs: bound.map(storageOf), outputs: outputs.map(storageOf), scalars });
    }
    const results = outputs.map((output) => new Tensor(output));
    recordKernelGradient(definition, inputs, outputs, { ...params });
    return results;
  });
}

function wholeOperand({ storage }: Value): Operand {
  return { dtype: storage.dtype, strides: [], offset: 0 };
}

/** The user's kernel gets to see it. */
function frozenShapeOf({ shape }: Value): Shape {
  return Object.freeze([...shape]);
}

function storageOf({ storage }: Value) {
  return storage;
}

function recordKernelGradient<Params extends KernelParams>(
  { name, gradient }: KernelDefinition<Params>,
  inputs: Value[],
  outputs: Value[],
  params: Params,
): void {
  if (!gradient) {
    refuseGradient(inputs, outputs, `kernel '${name}' has no gradient; give defineKernel one, or use stopGradient`);
    return;
  }
  recordGradient({
    inputs,
    outputs,
    saved: [...inputs, ...outputs],
    backward(cotangents) {
      const handles = (values: Value[]) => values.map((value) => new Tensor(value));
      const parts = gradient({ inputs: handles(inputs), outputs: handles(outputs), cotangents, params });
      if (!Array.isArray(parts) || parts.length !== inputs.length) {
        throw new ArgumentError(
          `${name}: gradient must return a list with an item for each of the ${inputs.length} inputs`,
        );
      }
      return inputs.map((input, index) => checkGradient(name, `input ${index}`, parts[index], input));
    },
  });
}
