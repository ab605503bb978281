import { IMPORTS, type Register, type Routine, type Target } from './code.js';
import { assignLocals } from './locals.js';
import { bytesOf, unsigned } from './opcodes.js';

// The binary format of a module that imports its memory, and exports its last routine as `run`.

const PREAMBLE = [0x00, 0x61, 0x73, 0x6d, 1, 0, 0, 0];
const SECTION = { type: 1, import: 2, function: 3, export: 7, code: 10 };
const TYPE = { i32: 0x7f, f32: 0x7d, f64: 0x7c, v128: 0x7b, function: 0x60 };
const KIND = { function: 0, memory: 2 };
const LOCAL_GET = 0x20;
const LOCAL_SET = 0x21;

/** 4 GiB. */
export const MOST_PAGES = 65536;

export function encodeModule(routines: readonly Routine[], { sharedMemory }: Target): Uint8Array<ArrayBuffer> {
  const signature = (takes: number[], gives: number[]) => [TYPE.function, ...sized(takes), ...sized(gives)];
  // The imports have the first signature, and each routine has one of its own.
  const signatures = [
    signature([TYPE.f64], [TYPE.f64]),
    ...routines.map(({ parameters }) => signature(parameters.map(typeOf), [])),
  ];
  const limits = sharedMemory ? [0x03, 0, ...unsigned(MOST_PAGES)] : [0x00, 0];
  const imports = [
    ...IMPORTS.map((name) => [...text('Math'), ...text(name), KIND.function, 0]),
    [...text('device'), ...text('memory'), KIND.memory, ...limits],
  ];
  const functions = routines.map((_, index) => unsigned(index + 1));
  const entry = [...text('run'), KIND.function, ...unsigned(IMPORTS.length + routines.length - 1)];
  return new Uint8Array(
    PREAMBLE.concat(
      section(SECTION.type, signatures),
      section(SECTION.import, imports),
      section(SECTION.function, functions),
      section(SECTION.export, [entry]),
      section(SECTION.code, routines.map(encodeBody)),
    ),
  );
}

function encodeBody(routine: Routine): number[] {
  const { types, numbers } = assignLocals(routine);
  const local = (register: Register) => unsigned(numbers.get(register) as number);
  const bytes = list(types.slice(routine.parameters.length).map((type) => [1, TYPE[type]]));
  for (const { opcode, operands, result, immediate } of routine.instructions) {
    for (const operand of operands) bytes.push(LOCAL_GET, ...local(operand));
    bytes.push(...bytesOf(opcode), ...immediate);
    if (result) bytes.push(LOCAL_SET, ...local(result));
  }
  return sized(bytes.concat(bytesOf('end')));
}

function typeOf({ type }: Register): number {
  return TYPE[type];
}

function section(id: number, items: readonly number[][]): number[] {
  return [id].concat(sized(list(items)));
}

function list(items: readonly number[][]): number[] {
  return unsigned(items.length).concat(...items);
}

function sized(bytes: number[]): number[] {
  return unsigned(bytes.length).concat(bytes);
}

function text(ascii: string): number[] {
  return sized([...ascii].map((letter) => letter.charCodeAt(0)));
}
