import { wrapped } from '../wrap.js';

export function neverAnswering() {
  setInterval(() => {}, 1000);
  return wrapped(() => ({ read: () => new Promise(() => {}) }), 'stuck');
}
