import { gzipSync } from 'node:zlib';

export interface BundleSize {
  readonly chunks: number;
  readonly minifiedBytes: number;
  readonly gzippedBytes: number;
}

const ENTRY = '\0program';

/** What Vite's defaults make of a program whose imports resolve from `root`. Each chunk is gzipped alone, as it is served. */
export async function bundleSize(program: string, root: string): Promise<BundleSize> {
  // Loaded here, since the other suites run from a bundle that has no Vite beside it.
  const { build } = await import('vite');
  const result = await build({
    root,
    configFile: false,
    logLevel: 'warn',
    plugins: [
      {
        name: 'program',
        resolveId: (id) => (id === ENTRY ? id : null),
        load: (id) => (id === ENTRY ? program : null),
      },
    ],
    build: { write: false, rolldownOptions: { input: ENTRY } },
  });
  if (!('output' in result)) throw new Error('Vite gave no single bundle');
  const files = result.output.map((file) => Buffer.from(file.type === 'chunk' ? file.code : file.source));
  const total = (parts: Buffer[]) => parts.reduce((sum, { length }) => sum + length, 0);
  return {
    chunks: files.length,
    minifiedBytes: total(files),
    gzippedBytes: total(files.map((file) => gzipSync(file))),
  };
}
