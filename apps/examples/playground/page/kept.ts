// What a reload must not lose, in Local Storage. Where a browser refuses that, the page works on and keeps nothing.
import { Cell } from './cell.js';

const PREFIX = 'tensorloom-playground.';

/** A cell that starts with the value that it had on the last visit. */
export function keptCell<Value>(key: string, initial: Value): Cell<Value> {
  const cell = new Cell((read(key) as Value | undefined) ?? initial);
  // A default is not stored, so that it can change.
  cell.watch((value) => write(key, value === initial ? undefined : value));
  return cell;
}

/** Gives a control the value that it had on the last visit. Use {@link enter} to change it by code. */
export function kept<Control extends HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement>(
  key: string,
  control: Control,
): Control {
  const property = control.type === 'checkbox' ? 'checked' : 'value';
  const cell = keptCell<unknown>(key, Reflect.get(control, property));
  Reflect.set(control, property, cell.value);
  // The option that was kept may be gone.
  if (control instanceof HTMLSelectElement && control.selectedIndex < 0) control.selectedIndex = 0;
  control.addEventListener('input', () => {
    cell.value = Reflect.get(control, property);
  });
  return control;
}

/** Sets a control's value as though it were typed. */
export function enter(control: HTMLInputElement | HTMLTextAreaElement, value: string): void {
  control.value = value;
  control.dispatchEvent(new Event('input', { bubbles: true }));
}

function read(key: string): unknown {
  try {
    return JSON.parse(localStorage.getItem(PREFIX + key) ?? 'null');
  } catch {
    return undefined;
  }
}

function write(key: string, value: unknown): void {
  try {
    // If the new value does not fit, the old one must not come back in its place.
    localStorage.removeItem(PREFIX + key);
    if (value !== undefined) localStorage.setItem(PREFIX + key, JSON.stringify(value));
  } catch {
    // The storage is full or forbidden.
  }
}
