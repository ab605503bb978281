import { activeTrace } from '../../tensor/tracing.js';

/** The object behind each proxy from `observed`. */
const targets = /* @__PURE__ */ new WeakMap<object, object>();
/** How often a setter has changed each of those objects. What it changes may be `#private`, and so out of sight. */
const revisions = /* @__PURE__ */ new WeakMap<object, number>();

let edits = 0;

const OBSERVER: ProxyHandler<object> = {
  get(target, key, receiver) {
    const value = Reflect.get(target, key, receiver);
    activeTrace()?.fields.noteRead(receiver, key, value);
    return value;
  },
  ownKeys(target) {
    activeTrace()?.fields.noteKeys(target);
    return Reflect.ownKeys(target);
  },
  set(target, key, value, receiver) {
    const isInherited = key in target && !Object.hasOwn(target, key);
    if (isInherited && !Object.is(Reflect.get(target, key, receiver), value)) {
      revisions.set(target, revisionOf(target) + 1);
    }
    edits++;
    return Reflect.set(target, key, value, receiver);
  },
  defineProperty(target, key, descriptor) {
    edits++;
    return Reflect.defineProperty(target, key, descriptor);
  },
  deleteProperty(target, key) {
    edits++;
    return Reflect.deleteProperty(target, key);
  },
};

/** A stand-in for `object`, whose fields a compiled function follows even if it only closes over it. */
export function observed<Target extends object>(object: Target): Target {
  const proxy = new Proxy<Target>(object, OBSERVER);
  targets.set(proxy, object);
  return proxy;
}

/** The object behind a stand-in from `observed`, which is quicker to read and must not be written. Any other object is itself. */
export function unobserved(object: object): object {
  return targets.get(object) ?? object;
}

/** It grows whenever a field of any observed object is set, defined or deleted. */
export function editCount(): number {
  return edits;
}

export function revisionOf(target: object): number {
  return revisions.get(target) ?? 0;
}
