import { ArgumentError, DeviceError, DTypeError, ShapeError, type Tensor, Variable } from '@tensorloom/core';
import { describe, formatShape, isFloat } from '@tensorloom/core/toolkit';
import { Module } from '../module.js';
import type { Trainable } from './optimizer.js';

// The checks of what an optimizer is given to train.

/** A shared variable goes by its first name, as in `Module.parameters`. */
export function parametersOf(caller: string, trainable: Trainable): Map<string, Variable> {
  if (!(trainable instanceof Module || trainable instanceof Map)) {
    throw new ArgumentError(
      `${caller}: expected a module or a Map from names to variables, not ${describe(trainable)}`,
    );
  }
  const names = new Map<Variable, string>();
  for (const [name, parameter] of trainable instanceof Module ? trainable.parameters() : trainable) {
    if (!(parameter instanceof Variable)) {
      throw new ArgumentError(`${caller}: ${name} must be a variable, but is ${describe(parameter)}`);
    }
    if (!isFloat(parameter.dtype))
      throw new DTypeError(`${caller}: ${name} must be a float, but is ${parameter.dtype}`);
    if (!names.has(parameter)) names.set(parameter, name);
  }
  if (names.size === 0) throw new ArgumentError(`${caller}: there are no parameters to train`);
  const devices = new Set([...names.keys()].map(({ device }) => device));
  if (devices.size > 1) {
    const list = [...devices].map(({ name }) => `"${name}"`).join(' and ');
    throw new DeviceError(`${caller}: the parameters are on ${list}; give each device an optimizer of its own`);
  }
  return new Map([...names].map(([parameter, name]) => [name, parameter]));
}

export function requireFit(subject: string, gradient: Tensor, parameter: Tensor): void {
  if (formatShape(gradient.shape) !== formatShape(parameter.shape)) {
    throw new ShapeError(`${subject} is ${formatShape(gradient.shape)}, but must be ${formatShape(parameter.shape)}`);
  }
  if (gradient.device !== parameter.device) {
    throw new DeviceError(`${subject} is on "${gradient.device.name}", but must be on "${parameter.device.name}"`);
  }
}
