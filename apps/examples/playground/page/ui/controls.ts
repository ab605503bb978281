import { type Attributes, type Child, h } from './dom.js';

let lastId = 0;

/** A control under its label. */
export function field(label: string, control: HTMLElement, { wide = false } = {}): HTMLElement {
  control.id = `field-${++lastId}`;
  return h('div', { class: wide ? 'field wide' : 'field' }, h('label', { for: control.id }, label), control);
}

export function fieldRow(...fields: Child[]): HTMLElement {
  return h('div', { class: 'fields' }, fields);
}

/** A checkbox or a radio button before its label. */
export function choice(label: string, input: HTMLInputElement): HTMLElement {
  return h('label', { class: 'choice' }, input, label);
}

/** The browser keeps its form from being sent while it is empty or out of range. */
export function numberInput(value: number, limits: Attributes): HTMLInputElement {
  return h('input', { type: 'number', required: true, value, ...limits });
}

export function textInput(value: string, attributes: Attributes = {}): HTMLInputElement {
  return h('input', { type: 'text', value, spellcheck: 'false', autocapitalize: 'off', ...attributes });
}

/** For text in any language, which runs in its own direction. */
export function textArea(value: string, attributes: Attributes = {}): HTMLTextAreaElement {
  return h('textarea', { dir: 'auto', ...attributes }, value);
}

export function button(label: string, onClick: () => void): HTMLButtonElement {
  return Object.assign(h('button', { type: 'button' }, label), { onclick: onClick });
}

export function card(...children: Child[]): HTMLElement {
  return h('div', { class: 'card' }, children);
}

/** Wide content scrolls by itself, by keyboard too, and not the page. */
export function scroller(label: string, ...children: Child[]): HTMLElement {
  return h('div', { class: 'scroller', role: 'group', 'aria-label': label, tabindex: 0 }, children);
}

/** Figures, each under its name. */
export function figures(entries: Record<string, Child>): HTMLElement {
  const pairs = Object.entries(entries).map(([name, value]) => h('div', {}, h('dt', {}, name), h('dd', {}, value)));
  return h('dl', { class: 'figures' }, pairs);
}
