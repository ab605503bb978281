import { cpu } from '@tensorloom/backend-cpu';
import { wasm } from '@tensorloom/backend-wasm';
import { webgpu } from '@tensorloom/backend-webgpu';
import { type ConformanceProgress, formatReports, runConformance } from '@tensorloom/conformance';
import { ArgumentError } from '@tensorloom/core';
import { jit } from '../backend/index.js';
import { CommandError, defineCommand, integer, text, UsageError } from '../command.js';
import { endsPart, redraw } from '../terminal.js';

export const command = defineCommand({
  summary: 'Run the conformance suite on every backend at hand.',
  flags: {
    backend: { type: text('NAME'), help: 'Only this backend, which then must start' },
    filter: {
      type: text('TEXT'),
      repeats: true,
      help: 'Only the cases whose group/op/dtype/topic holds this; * stands for anything. Several add up',
    },
    seed: { type: integer({ min: 0 }), default: 0, help: 'Chooses the random inputs and op chains' },
  },
  async run({ backend, filter: filters, seed }) {
    const filter = filters.length > 0 ? filters : undefined;
    const plugins = [
      webgpu(),
      webgpu({ name: 'webgpu-baseline', features: [], limits: 'default' }),
      wasm(),
      jit(),
      cpu(),
    ];
    const names = plugins.map(({ name }) => name);
    if (backend !== undefined && !names.includes(backend)) {
      throw new UsageError(`Unknown backend '${backend}'. The backends are: ${names.join(', ')}.`);
    }

    const reports = [];
    for (const plugin of plugins.filter(({ name }) => name === (backend ?? name))) {
      const report = await runConformance(plugin, { filter, seed, onProgress: showProgress(plugin.name) }).catch(
        blameUsage,
      );
      const isAtHand = report.adapter !== undefined;
      if (isAtHand || backend !== undefined) reports.push(report);
      else console.log(`Left out ${plugin.name}, which ${report.error}\n`);
    }
    const repeat = ({ backend }: { backend: string }) => `npm start -- conformance --backend ${backend}`;
    console.log(formatReports(reports, { table: true, command: repeat }));

    const failing = reports.filter(({ failed }) => failed > 0).map((report) => report.backend);
    if (failing.length > 0) throw new CommandError(`The suite failed on ${failing.join(', ')}.`);
  },
});

/** A filter that matches nothing is a mistake in the command. */
function blameUsage(error: unknown): never {
  throw error instanceof ArgumentError ? new UsageError(error.message) : error;
}

/** On a terminal, a line that is redrawn. In a log, a line for each tenth. */
function showProgress(backend: string) {
  return ({ done, total }: ConformanceProgress) => {
    const line = `${backend}: ${done}/${total}`;
    if (process.stderr.isTTY) redraw(process.stderr, done < total ? line : '');
    else if (endsPart(done, total, 10)) console.error(line);
  };
}
