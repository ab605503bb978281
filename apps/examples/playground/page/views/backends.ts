import { BACKENDS, type Backend, type BackendName } from '../../protocol.js';
import type { View } from '../navigation.js';
import { backends, findBackends } from '../state.js';
import { Alert } from '../ui/alert.js';
import { button } from '../ui/controls.js';
import { type Child, fill, h } from '../ui/dom.js';
import { formatBytes } from '../ui/format.js';

const PURPOSES: Record<BackendName, string> = {
  webgpu: 'WGSL kernels for GPUs.',
  wasm: 'SIMD kernels on all of your processor’s cores.',
  cpu: 'The reference: plain loops, slow on purpose.',
};

export function backendsView(): View {
  const cards = h('div', { class: 'columns' });
  const alert = new Alert();
  backends.watch((all) => fill(cards, all.map(backendCard)));
  const again = button('Look again', () => findBackends().catch((error) => alert.show(error)));
  return {
    name: 'Backends',
    heading: 'What this browser can run on',
    lead: 'Each backend is a plugin, and all give the same answers. Work never moves from one to another unasked.',
    content: [cards, again, alert.element],
  };
}

function backendCard({ name, info, reason, isSoftwareGpu }: Backend): HTMLElement {
  const badge = h('span', { class: info ? 'badge good' : 'badge bad' }, info ? 'ready' : 'unavailable');
  const facts: Record<string, Child> = info
    ? {
        Adapter: info.adapter,
        Features: info.features.length > 0 ? chips(info.features) : 'None',
        Dtypes: chips(info.dtypes),
        'Largest buffer': formatBytes(info.limits.maxBufferSize),
      }
    : { Why: reason };
  if (isSoftwareGpu) facts.Note = 'This adapter imitates a GPU on the processor, so its speed says nothing of a GPU’s.';
  if (name === 'wasm' && !crossOriginIsolated)
    facts.Note = 'This page is not cross-origin isolated, which threads need.';
  const list = Object.entries(facts).map(([term, fact]) => [h('dt', {}, term), h('dd', {}, fact)]);
  return h(
    'article',
    { class: 'card', 'aria-label': BACKENDS[name] },
    h('h3', {}, BACKENDS[name], badge),
    h('p', { class: 'hint' }, PURPOSES[name]),
    h('dl', { class: 'facts' }, list),
  );
}

function chips(names: readonly string[]): HTMLElement {
  return h(
    'ul',
    { class: 'chips' },
    names.map((name) => h('li', {}, name)),
  );
}
