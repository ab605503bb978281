import { describe } from '../../data/arguments.js';
import { formatShape } from '../../data/shape.js';
import { type Feature, type Signature, sameFeature } from './signature.js';

/** Why a function had to be traced again. */
export interface Cause {
  readonly subject: string;
  /** The latest change, in words. */
  readonly change?: string;
  readonly remedy: string;
}

/** A few signatures are normal. This many for one cause suggest that there is no end to them. */
const RETRACES_BEFORE_WARNING = 10;

/** Counts the retraces of one function by cause, and warns once if a cause keeps coming back. */
export class RetraceWatch {
  readonly #name: string;
  readonly #counts = new Map<string, number>();
  #hasWarned = false;

  constructor(name: string) {
    this.#name = name ? `'${name}'` : 'a function';
  }

  note(causes: readonly Cause[]): void {
    for (const { subject, change, remedy } of causes) {
      if (this.#hasWarned) return;
      const count = (this.#counts.get(subject) ?? 0) + 1;
      this.#counts.set(subject, count);
      if (count < RETRACES_BEFORE_WARNING) continue;
      this.#hasWarned = true;
      console.warn(
        `compile: ${this.#name} has been traced again ${count} times, which is slow, because ${subject} keeps ` +
          `changing${change ? ` (${change})` : ''}. ${remedy}`,
      );
    }
  }
}

/** The arguments that differ between two calls. */
export function changesBetween(before: Signature, after: Signature): Cause[] {
  const causes: Cause[] = [];
  for (const [index, now] of after.slice(0, before.length).entries()) {
    const then = before[index];
    if (sameFeature(then, now)) continue;
    if (now.parent && !Object.is(then.key, now.key)) {
      return [...causes, { subject: `the set of keys in ${nameOf(now.parent)}`, remedy: KEEP_STRUCTURE }];
    }
    const [from, to] = [then, now].map(describeFeature);
    const change = from === to ? `${to} each time` : `from ${from} to ${to}`;
    causes.push({ subject: nameOf(now), change, remedy: remedyFor(now) });
    // Past a container that changed, the two lists no longer line up.
    if (isContainerFeature(then) || isContainerFeature(now)) return causes;
  }
  if (before.length !== after.length) causes.push({ subject: 'the number of arguments', remedy: KEEP_STRUCTURE });
  return causes;
}

const KEEP_STRUCTURE = 'Pass the same structure at each call, and stack or pad a list that varies into one tensor.';

function isContainerFeature({ kind }: Feature): boolean {
  return kind === 'array' || kind === 'map' || kind === 'object';
}

function nameOf(feature: Feature): string {
  let path = '';
  let item = feature;
  for (; item.parent; item = item.parent) {
    const { kind } = item.parent;
    path =
      (kind === 'array' ? `[${item.key}]` : kind === 'map' ? `.get(${describe(item.key)})` : `.${item.key}`) + path;
  }
  return `argument ${item.key}${path && ` at ${path}`}`;
}

function describeFeature({ kind, detail, shape = [], strides, device }: Feature): string {
  const layout = strides ? ` with strides ${formatShape(strides)}` : '';
  if (kind === 'tensor') return `${detail} ${formatShape(shape)}${layout} on ${device?.name}`;
  if (kind === 'primitive') return describe(detail);
  if (kind === 'bytes') return 'a typed array with other contents';
  if (kind === 'identity') return 'another object, function or variable';
  return `${kind === 'map' ? 'a Map' : `an ${kind}`} of ${detail}`;
}

function remedyFor(feature: Feature): string {
  const { kind, detail } = feature;
  if (kind === 'tensor') return 'Pad it to one of a few shapes, and keep its dtype, strides and device the same.';
  if (kind === 'identity') return 'These count by identity: make it once, and pass the same one at each call.';
  if (isContainerFeature(feature)) return KEEP_STRUCTURE;
  const fitsTensor = kind === 'bytes' || typeof detail === 'number';
  return fitsTensor ? 'Pass it as a tensor.' : 'Keep it out of the arguments, or give it only a few values.';
}
