// Each name is spelled out because minifiers rename classes.

/** The base of every error that Tensorloom throws. */
export class TensorloomError extends Error {
  override name = 'TensorloomError';
}

/** Shapes that do not fit the op or each other, or an axis that does not exist. */
export class ShapeError extends TensorloomError {
  override name = 'ShapeError';
}

/** A dtype that is unknown or that the op or device does not take, or a number that does not fit its dtype. */
export class DTypeError extends TensorloomError {
  override name = 'DTypeError';
}

/** An argument or option of the wrong kind or out of range. */
export class ArgumentError extends TensorloomError {
  override name = 'ArgumentError';
}

/** Tensors on different devices, a backend that is missing or cannot start, or a fault on the device. */
export class DeviceError extends TensorloomError {
  override name = 'DeviceError';
}

/** The device is gone, and its tensors with it. `getDevice` starts a new one. */
export class DeviceLostError extends DeviceError {
  override name = 'DeviceLostError';
}

/** A size beyond what the device can hold in one buffer or run in one kernel. */
export class LimitError extends TensorloomError {
  override name = 'LimitError';
}

/** The device, or its `memoryLimit`, has no room left. */
export class OutOfMemoryError extends TensorloomError {
  override name = 'OutOfMemoryError';
}

/** Something was used after it was disposed. */
export class DisposedError extends TensorloomError {
  override name = 'DisposedError';
}

/** A file that is damaged or is not what it claims to be. */
export class FormatError extends TensorloomError {
  override name = 'FormatError';
}

/** A `check` found its condition false. */
export class CheckError extends TensorloomError {
  override name = 'CheckError';
}

/** A function given to `compile` or `grad` did something that cannot be replayed or differentiated. */
export class TraceError extends TensorloomError {
  override name = 'TraceError';
}

/** The message of anything that was thrown. */
export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : String(thrown);
}
