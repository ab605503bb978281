// `using` needs Symbol.dispose, which some browsers lack.

/** Gives what `use` makes of a resource, and then disposes of it. */
export function borrow<Resource extends { dispose(): void }, Result>(
  resource: Resource,
  use: (resource: Resource) => Result,
): Result {
  try {
    return use(resource);
  } finally {
    resource.dispose();
  }
}
