import { ArgumentError, check, isTensor, ShapeError, scope, type Tensor, type Variable } from '@tensorloom/core';
import { formatShape, isFloat, readsAtOnce } from '@tensorloom/core/toolkit';

/** Assigns `state` to `variables` by name: all of it, or on any fault none. */
export function loadState(
  variables: ReadonlyMap<string, Variable>,
  state: ReadonlyMap<string, Tensor>,
  strict: boolean,
  owner: 'module' | 'optimizer',
): { missingKeys: string[]; unexpectedKeys: string[] } {
  if (!(state instanceof Map)) throw new ArgumentError('loadStateDict takes a Map from names to tensors');
  const pairs = [...variables].flatMap(([name, variable]) => {
    const value = state.get(name);
    return state.has(name) ? [{ name, variable, value }] : [];
  });
  // A variable with several names needs only one of them.
  const covered = new Set(pairs.map(({ variable }) => variable));
  const missingKeys = [...variables].filter(([, variable]) => !covered.has(variable)).map(([name]) => name);
  const unexpectedKeys = [...state.keys()].filter((name) => !variables.has(name));

  const faults = strict
    ? [...missingKeys.map((name) => `${name} is missing`), ...unexpectedKeys.map((name) => `${name} is unexpected`)]
    : [];
  let misshapen = false;
  for (const { name, variable, value } of pairs) {
    if (!isTensor(value)) faults.push(`${name} is not a tensor`);
    else if (formatShape(value.shape) !== formatShape(variable.shape)) {
      misshapen = true;
      faults.push(`${name} is ${formatShape(value.shape)}, but must be ${formatShape(variable.shape)}`);
    } else if (value.dtype !== variable.dtype && !(isFloat(value.dtype) && isFloat(variable.dtype))) {
      faults.push(`${name} is ${value.dtype}, but must be ${variable.dtype}`);
    } else if (value.device !== variable.device) {
      faults.push(`${name} is on "${value.device.name}", but must be on "${variable.device.name}"`);
    }
  }
  if (faults.length > 0) {
    const message = `loadStateDict: the state does not fit the ${owner}, which is unchanged:\n  ${faults.join('\n  ')}`;
    throw misshapen ? new ShapeError(message) : new ArgumentError(message);
  }

  scope(() => {
    // Every value is read before the first is assigned: one may be disposed, or be another of these variables.
    const values = new Map<Variable, Entry>();
    for (const { name, variable, value } of pairs) {
      const earlier = values.get(variable);
      if (earlier && state.get(earlier.name) === value) continue;
      const entry = { name, value: value.cast(variable.dtype) };
      values.set(variable, earlier ? agreed(earlier, entry, owner) : entry);
    }
    const originals = [...values.keys()].map((variable) => [variable, variable.reshape(variable.shape)] as const);
    try {
      for (const [variable, { value }] of values) variable.assign(value);
    } catch (error) {
      // A slice of a larger tensor is copied, and memory may run out for that. Going back needs none.
      for (const [variable, original] of originals) variable.assign(original);
      throw error;
    }
  });
  return { missingKeys, unexpectedKeys };
}

interface Entry {
  readonly name: string;
  readonly value: Tensor;
}

/** The value of two names of one variable. On a device that cannot be read at once, a difference is a failed check. */
function agreed({ name, value }: Entry, other: Entry, owner: string): Entry {
  const message =
    `loadStateDict: ${name} and ${other.name} are one variable in the ${owner}, but the state has different values ` +
    'for them. Leave one out, or give each a variable of its own.';
  const checked = scope(() => {
    const areEqual = value.equal(other.value).logicalOr(value.isNan().logicalAnd(other.value.isNan())).all();
    if (!readsAtOnce(value.device)) check(areEqual, message);
    else if (!areEqual.dataSync()[0]) throw new ArgumentError(message);
    return value.reshape(value.shape);
  });
  return { name, value: checked };
}
