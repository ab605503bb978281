// Time is counted in the scopes that have begun, which tells whether something was made inside a running one.

let scopesBegun = 0;

/** Earlier than every scope. */
export const LONG_AGO = 0;

export function now(): number {
  return scopesBegun;
}

/** Begins a scope, and gives its time. All that is made from here on is at least as late. */
export function tick(): number {
  return ++scopesBegun;
}
