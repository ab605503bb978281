import { DeviceError } from '../../data/errors.js';
import { formatShape } from '../../data/shape.js';
import type { Program } from '../../device/interface.js';
import { formulasOf, kindOf } from '../../kernel/kinds.js';
import { type LeafNames, printExpression } from '../../kernel/print.js';
import type { Step } from '../../tensor/step.js';
import type { Located, Plan } from './plan.js';
import type { Replay } from './replay.js';
import type { Cell, Instruction } from './schedule.js';

const PREFIXES = { given: 'const', result: 'out', temporary: 't' } as const;

/** Names each cell after its part in the plan, and numbers those of a kind in the order that they are met. */
class Names {
  readonly #names = new Map<Cell, string>();
  readonly #counts = new Map<string, number>();

  of(cell: Cell, prefix: string = PREFIXES[cell.role]): string {
    if (!this.#names.has(cell)) {
      const count = this.#counts.get(prefix) ?? 0;
      this.#counts.set(prefix, count + 1);
      this.#names.set(cell, `${prefix}${count}`);
    }
    return this.#names.get(cell) as string;
  }
}

/** A plan as text: what it takes, each step with its formulas, its memory, and what it gives. */
export function explainPlan({ parameters, variables, replays, results, verdicts }: Plan): string {
  const names = new Names();
  const typed = ({ cell, value }: Located, prefix?: string) =>
    `${names.of(cell, prefix)}: ${value.storage.dtype} ${formatShape(value.shape)}`;
  return [
    ...parameters.map((parameter) => `input ${typed(parameter, 'in')}`),
    ...variables.map(({ initial }) => `variable ${typed(initial, 'var')}`),
    ...verdicts.probes.map(({ cell }) => `earlier failure ${names.of(cell, 'flag')}`),
    ...replays.flatMap((replay) => explainReplay(replay, names)),
    ...variables.flatMap(({ initial, final }) =>
      final && final.cell !== initial.cell ? [`assign ${names.of(initial.cell)} = ${names.of(final.cell)}`] : [],
    ),
    ...verdicts.flags.map((cell) => `check ${names.of(cell)}`),
    ...results.map((result) => `return ${typed(result)}`),
  ].join('\n');
}

function explainReplay({ device, instructions, slots, peakBytes }: Replay, names: Names): string[] {
  const slotNumbers = new Map(slots.flatMap(({ tenants }, number) => tenants.map((cell) => [cell, number] as const)));
  const placeOf = (cell: Cell) =>
    `${cell.bytes} bytes${slotNumbers.has(cell) ? ` in slot ${slotNumbers.get(cell)}` : ''}`;
  const steps = instructions.flatMap((instruction, index) => {
    const { step, prepared, scratch, isCopyOnWrite } = instruction;
    const parts = partsOf(instruction);
    const targets = parts.flatMap(({ step: { outputs: storages, base }, outputs }) =>
      outputs.map((cell, place) => `${names.of(cell)}: ${storages[place].dtype}, ${base ? 'in place' : placeOf(cell)}`),
    );
    const loops = step.members || step.kernel.kind === 'custom' ? '' : ` ${formatShape(step.kernel.shape)}`;
    const details = [
      ...parts.flatMap((part) => linesOf(part, names)),
      ...scratch.map((cell) => `scratch: ${placeOf(cell)}`),
    ];
    return [
      `  ${index + 1}. ${isCopyOnWrite ? 'copy' : prepared.name}${loops} -> ${targets.join('; ')}`,
      ...details.map((line) => `       ${line}`),
    ];
  });
  return [
    `${counted(instructions.length, 'step')} on ${device.name}, with ${peakBytes} bytes live at most:`,
    ...steps,
    ...slots.map(({ bytes, tenants }, number) => `slot ${number}: ${bytes} bytes, ${counted(tenants.length, 'use')}`),
  ];
}

type Part = Pick<Instruction, 'step' | 'inputs' | 'outputs'>;

/** The members of a bundle with their cells, or else the instruction alone. */
function partsOf(instruction: Instruction): Part[] {
  const { step } = instruction;
  const cellsOf = (member: Step, list: 'inputs' | 'outputs') =>
    member[list].map((storage) => instruction[list][step[list].indexOf(storage)]);
  return (step.members ?? [step]).map((member) => ({
    step: member,
    inputs: cellsOf(member, 'inputs'),
    outputs: cellsOf(member, 'outputs'),
  }));
}

/** What a step does: its formulas, and between them its kind's own work. */
function linesOf({ step: { kernel, scalars }, inputs, outputs }: Part, names: Names): string[] {
  const leaves: LeafNames = {
    input: inputs.map((cell) => names.of(cell)),
    position: (kernel.positions ?? []).map((_, index) => `index${index}`),
    scalar: scalars.map((scalar) => (typeof scalar === 'number' ? String(scalar) : 'seed')),
  };
  const { sideOutputs = [], prologue, epilogue } = kernel;
  const targets = outputs.slice(0, outputs.length - sideOutputs.length).map((cell) => names.of(cell));
  const printed = Object.fromEntries(
    formulasOf(kernel).map(([name, expression]) => {
      const sides = sideOutputs.filter(({ formula }) => formula === name);
      const stored = sides.map(({ node, output }) => [node, names.of(outputs[output])] as const);
      return [name, printExpression(name === 'prologue' ? 'element' : targets[0], expression, leaves, new Map(stored))];
    }),
  );
  if (printed.body) return printed.body;
  const args = [
    ...(prologue ? ['element'] : []),
    ...leaves.input.filter((_, index) => kernel.inputs[index].name),
    ...leaves.scalar.slice(
      0,
      'scalarNames' in kernel ? kernel.scalarNames.length : prologue || epilogue ? 0 : undefined,
    ),
  ];
  const work = kindOf(kernel).print?.(kernel, args) ?? `${kernel.kind}(${args.join(', ')})`;
  const results = epilogue ? targets.with(0, 'acc') : targets;
  return [...(printed.prologue ?? []), `${results.join(', ')} = ${work}`, ...(printed.epilogue ?? [])];
}

/** The code of a plan's programs. Each is given once, under the numbers that `explainPlan` gives its steps. */
export function sourceOfPlan({ replays }: Plan): string {
  return replays.flatMap(sourcesOf).join('\n\n');
}

function sourcesOf({ device, instructions }: Replay): string[] {
  device.assertUsable();
  const { backend } = device;
  if (!backend.sourceOf) {
    throw new DeviceError(
      `source: '${device.name}' has no source code to show. explain() prints the plan on any device.`,
    );
  }
  const sources = new Map<Program, string>();
  const users = new Map<string, { name: string; numbers: number[] }>();
  for (const [index, { prepared }] of instructions.entries()) {
    const source = sources.get(prepared.program) ?? backend.sourceOf(prepared.program);
    sources.set(prepared.program, source);
    if (!users.has(source)) users.set(source, { name: prepared.name, numbers: [] });
    users.get(source)?.numbers.push(index + 1);
  }
  return [...users].map(
    ([source, { name, numbers }]) =>
      `// ${numbers.length > 1 ? 'Steps' : 'Step'} ${numbers.join(', ')}: ${name}\n${source}`,
  );
}

function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
