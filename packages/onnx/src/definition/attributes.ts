import { type ElementType, nameOfCode, typeOfCode, Unsupported } from '../file/element-types.js';
import type { RawAttribute } from '../file/parse.js';
import type { StoredTensor } from '../file/stored-tensor.js';

/** How an operator reads one attribute. */
export interface Attribute<Value> {
  /** `raw` is missing if the node lacks the attribute. It throws to refuse the node. */
  read(raw: RawAttribute | undefined, name: string): Value;
}

/** Without an argument the attribute is required. With one, that is its default, which may be `null`. */
export interface AttributeOf<Value> {
  (): Attribute<Value>;
  (fallback: Value): Attribute<Value>;
  (fallback: null): Attribute<Value | null>;
}

function reading<Raw, Value = Raw>(kind: RawAttribute['kind'], convert?: (value: Raw, name: string) => Value) {
  const withDefault = (fallback?: Value | null): Attribute<Value | null> => ({
    read(raw, name) {
      if (!raw && fallback !== undefined) return fallback;
      if (!raw) throw new Unsupported(`it lacks the attribute ${name}`);
      if (raw.kind !== kind) throw new Unsupported(`its attribute ${name} is of the kind ${raw.kind}, not ${kind}`);
      return convert ? convert(raw.value as Raw, name) : (raw.value as Value);
    },
  });
  return withDefault as AttributeOf<Value>;
}

/** An attribute that is an integer. */
export const int = /* @__PURE__ */ reading<number>('int');
/** An attribute that is a float. */
export const float = /* @__PURE__ */ reading<number>('float');
/** An attribute that is a list of integers. */
export const ints = /* @__PURE__ */ reading<readonly number[]>('ints');
/** An attribute that is a list of floats. */
export const floats = /* @__PURE__ */ reading<readonly number[]>('floats');
/** An attribute that is a string. */
export const string = /* @__PURE__ */ reading<string>('string');
/** An attribute that is a list of strings. */
export const strings = /* @__PURE__ */ reading<readonly string[]>('strings');
export const storedTensor = /* @__PURE__ */ reading<StoredTensor>('tensor');

/** An int that means yes or no. */
export const flag = /* @__PURE__ */ reading<number, boolean>('int', (value) => value !== 0);

/** An int that names an element type. */
export const elementType = /* @__PURE__ */ reading<number, ElementType>('int', (code) => {
  const type = typeOfCode(code);
  if (!type) throw new Unsupported(`${nameOfCode(code)} is not supported`);
  return type;
});

/** A string or an int of which only these values are supported. The first is the default. */
export function oneOf<const Choices extends readonly string[] | readonly number[]>(
  ...choices: Choices
): Attribute<Choices[number]> {
  return {
    read(raw, name) {
      if (!raw) return choices[0];
      const found = (choices as readonly unknown[]).includes(raw.value);
      if (!found) throw new Unsupported(`${name} = ${JSON.stringify(raw.value)} is not supported`);
      return raw.value as Choices[number];
    },
  };
}

/** An attribute that makes no difference to the result. One that an operator does not list refuses the node. */
export const ignored: Attribute<undefined> = { read: () => undefined };
