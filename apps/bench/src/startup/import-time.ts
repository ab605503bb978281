import { execFileSync } from 'node:child_process';

export const PROCESSES = 21;

/** The milliseconds that each of several new Node processes takes to import the packages, from the fastest to the slowest. */
export function importTimes(packages: readonly string[], cwd: string): number[] {
  const script = `const start = performance.now();
    await Promise.all(${JSON.stringify(packages)}.map((name) => import(name)));
    const milliseconds = performance.now() - start;
    process.stdout.write(String(milliseconds));`;
  const args = ['--input-type=module', '--eval', script];
  const once = () => Number(execFileSync(process.execPath, args, { cwd, encoding: 'utf8' }));
  return Array.from({ length: PROCESSES }, once).sort((a, b) => a - b);
}
