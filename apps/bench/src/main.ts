import { mkdirSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { parseOptions, USAGE } from './options.js';
import { renderMarkdown } from './report/markdown.js';
import { ourFailures } from './report/report.js';
import { runBenchmark } from './run.js';
import { runWasmBenchmark } from './run-wasm.js';
import { reportStartup } from './startup/report.js';
import { runWorker, WORKER_FLAG } from './worker/main.js';

async function main(args: string[]): Promise<void> {
  if (args[0] === WORKER_FLAG) return runWorker(args[1], args[2]);
  const options = parseOptions(args);
  if (options.help) return console.log(USAGE);
  if (options.isStartup) return console.log(await reportStartup());
  mkdirSync(options.out, { recursive: true });
  const run = options.suite === 'Wasm' ? runWasmBenchmark : runBenchmark;
  const report = await run(options, fileURLToPath(import.meta.url));
  if (report.contenders.length === 0) throw new Error('none of these contenders runs any of these rows');
  console.log(renderMarkdown(report));
  console.error(`Wrote bench.json, bench.md and bench.svg to ${options.out}`);
  const failures = ourFailures(report).map(({ workload }) => workload.name);
  if (failures.length > 0) throw new Error(`Tensorloom gave no right answer for: ${failures.join('; ')}`);
}

await main(process.argv.slice(2)).catch((error: Error) => {
  console.error(`error: ${error.message}`);
  process.exitCode = 1;
});
