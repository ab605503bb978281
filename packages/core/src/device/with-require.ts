declare const require: unknown;

interface NodeHost {
  process?: { getBuiltinModule?: unknown };
  require?: unknown;
}

let borrowers = 0;

/**
 * Runs `load`, which imports a CommonJS library that needs modules of Node's. In an ES module that esbuild has bundled,
 * `require` is a stub that throws unless there is a global one, so this lends it one for that long.
 */
export async function withRequire<Module>(load: () => Promise<Module>): Promise<Module> {
  const host = globalThis as NodeHost;
  const hasItsOwn = host.require && borrowers === 0;
  if (typeof require === 'undefined' || hasItsOwn || !host.process) return load();
  borrowers++;
  host.require = host.process.getBuiltinModule;
  try {
    return await load();
  } finally {
    if (--borrowers === 0) delete host.require;
  }
}
