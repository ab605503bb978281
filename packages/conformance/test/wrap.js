import { cpu } from '@tensorloom/backend-cpu';

/** The CPU backend, with the methods that `override(backend)` gives in place of its own. */
export function wrapped(override, name = 'wrapped') {
  const plugin = cpu({ name });
  const start = async () => {
    const backend = await plugin.start();
    const methods = ['allocate', 'free', 'write', 'read', 'supports', 'prepare', 'launch', 'synchronize', 'dispose'];
    const own = Object.fromEntries(methods.map((method) => [method, backend[method].bind(backend)]));
    return { info: backend.info, offers: backend.offers, ...own, ...override(backend) };
  };
  return { ...plugin, start };
}

/** A backend that runs other kernels than it was given. Where `change` gives nothing, the kernel stays. */
export function rewriting(change, name) {
  return wrapped((backend) => ({ prepare: (kernel) => backend.prepare(change(kernel) || kernel) }), name);
}

/** A backend whose map kernels do `to` where they should do `from`. */
export function confusing(from, to, name) {
  const swap = (node) => (node.op === from ? { ...node, op: to } : node);
  return rewriting((kernel) => kernel.kind === 'map' && { ...kernel, body: kernel.body.map(swap) }, name);
}
