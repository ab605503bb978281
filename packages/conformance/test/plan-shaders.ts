// Finds the shaders that each case reaches, in seconds: the backend writes their WGSL, but compiles and runs none.
import {
  type BackendPlugin,
  type Device,
  getDevice,
  registerBackend,
  scope,
  unregisterBackend,
} from '@tensorloom/core';
import type { Backend } from '@tensorloom/core/backend';
import { draw, type Input, place } from '../dist/harness/inputs.js';
import type { NamedCase } from './describe-cases.js';

/** A case with the source of its shaders, each of which starts with a comment that names it. */
export type PlannedCase = NamedCase & { readonly shaders: readonly string[] };

/** Leaves out the cases that cannot be planned: those that do their own checking, and those that throw. */
export async function planShaders(plugin: BackendPlugin, cases: readonly NamedCase[]): Promise<PlannedCase[]> {
  const name = `${plugin.name} (planning)`;
  const reached = new Set<string>();
  const start = async () => planning(await plugin.start(), (shader) => reached.add(shader));
  registerBackend({ ...plugin, name, start });
  try {
    const device = await getDevice(name);
    return cases.flatMap((testCase) => {
      reached.clear();
      // WebGPU has no float64, so such a case is skipped and reaches nothing.
      return testCase.needs.includes('float64') || launchTrials(testCase, device)
        ? [{ ...testCase, shaders: [...reached] }]
        : [];
    });
  } finally {
    await unregisterBackend(name);
  }
}

/** Gives whether all that the case does was launched. */
function launchTrials({ trials }: NamedCase, device: Device): boolean {
  // Kernels depend on shapes and layouts, and not on values.
  const blank = (input: Input) =>
    place(
      input,
      draw({ ...input, values: () => 0 }, () => 0),
      device,
    ).view;
  try {
    for (const { inputs, run } of trials ?? []) scope(() => void run(inputs.map(blank), device));
    return trials !== undefined;
  } catch {
    // The case's own test reports the error, under its name.
    return false;
  }
}

/** The same backend without memory, whose launches only report their shaders. */
function planning(backend: Backend, onShader: (source: string) => void): Backend {
  const sourceOf = backend.sourceOf?.bind(backend);
  if (!sourceOf) throw new Error('The backend does not show the source of its programs');
  const sources = new WeakMap<object, string[]>();
  const overrides: Partial<Backend> = {
    allocate: () => ({}),
    free() {},
    write() {},
    read: async (_buffer, _offset, length) => new Uint8Array(length),
    launch(program) {
      // A blank line parts the shaders of one program.
      if (!sources.has(program)) sources.set(program, sourceOf(program).split('\n\n'));
      sources.get(program)?.forEach(onShader);
    },
  };
  return new Proxy(backend, {
    get(_, key: keyof Backend) {
      const member = overrides[key] ?? backend[key];
      return typeof member === 'function' ? member.bind(backend) : member;
    },
  });
}
