import type { Register, Routine } from './code.js';

/** A routine for people to read: an instruction to a line, with registers in place of Wasm's stack. */
export function listRoutine({ name, parameters, instructions }: Routine): string {
  const numbers = new Map<Register, number>();
  const nameOf = (register: Register) => {
    if (!numbers.has(register)) numbers.set(register, numbers.size);
    return `${register.type[0]}${numbers.get(register)}`;
  };
  const lines = [`func ${name}(${parameters.map(nameOf).join(', ')})`];
  let depth = 1;
  for (const { opcode, operands, result, note } of instructions) {
    if (opcode === 'end' || opcode === 'else') depth--;
    const words = [opcode, ...operands.map(nameOf), ...(note === undefined ? [] : [`[${note}]`])].join(' ');
    lines.push(`${'  '.repeat(depth)}${result ? `${nameOf(result)} = ` : ''}${words}`);
    if (opcode === 'loop' || opcode === 'if' || opcode === 'else') depth++;
  }
  return lines.join('\n');
}
