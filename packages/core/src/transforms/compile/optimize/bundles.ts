import { operandOf } from '../../../kernel/kernel.js';
import { defineKind, simplify } from '../../../kernel/kinds.js';
import type { BundleKernel } from '../../../kernel/projection.js';
import { readsOf, type Step } from '../../../tensor/step.js';
import type { Storage } from '../../../tensor/storage.js';
import { asProjection } from './projections.js';
import { delayTest } from './rules.js';

const BUNDLE = /* @__PURE__ */ defineKind<BundleKernel>({
  name: 'bundle',
  loops: [],
  inputs: [],
  outputs: [],
  merge: (kernel) => ({
    ...kernel,
    members: kernel.members.map((member) => ({ ...member, kernel: simplify(member.kernel) })),
  }),
});

/**
 * Launches the products of the same rows together, as those for q, k and v. That does what joining their weights would, and
 * leaves each weight a tensor of its own, in a format of its own.
 */
export function bundleProducts(steps: readonly Step[]): Step[] {
  const canDelay = delayTest(steps);
  const fused: (Step | undefined)[] = [];
  /** The latest products of each `x`, as long as nothing has read their results. */
  const open = new Map<Storage, { members: Step[]; from: number }>();
  const rowsBehind = new Map<Storage, Storage>();
  for (const [place, step] of steps.entries()) {
    for (const read of readsOf(step)) open.delete(rowsBehind.get(read) as Storage);
    const product = asProjection(step);
    if (!product) {
      fused.push(step);
      continue;
    }
    const [x] = product.inputs;
    const { members = [], from = 0 } = open.get(x) ?? {};
    const canWait = members.length > 0 && members.every((member) => canDelay(member, from, place));
    const bundle = canWait ? bundleOf([...members, product]) : undefined;
    if (bundle) fused[from] = undefined;
    open.set(x, { members: bundle ? [...members, product] : [product], from: place });
    rowsBehind.set(product.outputs[0], x);
    fused.push(bundle ?? step);
  }
  return fused.filter((step) => step !== undefined);
}

function bundleOf(members: readonly Step[]): Step | undefined {
  const inputs = [...new Set(members.flatMap((member) => member.inputs))];
  const outputs = members.flatMap((member) => member.outputs);
  const bases = members.flatMap(({ base }) => base ?? []);
  // What one member overwrites, no other may read or overwrite.
  if (new Set([...inputs, ...bases]).size < inputs.length + bases.length) return undefined;

  const whole = (storage: Storage) => operandOf(storage, { strides: [], offset: 0 });
  const scalarsOf = (some: readonly Step[]) => some.flatMap(({ scalars }) => scalars);
  const kernel: BundleKernel = {
    kind: BUNDLE.name,
    shape: [],
    inputs: inputs.map(whole),
    outputs: outputs.map(whole),
    inPlace: bases.length > 0,
    members: members.map((member, place) => ({
      kernel: member.kernel,
      inputs: member.inputs.map((input) => inputs.indexOf(input)),
      outputs: member.outputs.map((output) => outputs.indexOf(output)),
      firstScalar: scalarsOf(members.slice(0, place)).length,
    })),
  };
  const step = { kernel, inputs, outputs, scalars: scalarsOf(members), members, stage: members[0].stage };
  return outputs[0].device.supports(kernel) ? step : undefined;
}
