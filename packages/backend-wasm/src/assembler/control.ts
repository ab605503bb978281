import { perform, routineNumber } from './code.js';
import { Int, type IntLike, int } from './int.js';
import { unsigned } from './opcodes.js';

const NO_RESULT = { immediate: [0x40] };

export function when(condition: Int, then: () => void, otherwise?: () => void): void {
  perform('if', [condition.register], NO_RESULT);
  then();
  if (otherwise) {
    perform('else', []);
    otherwise();
  }
  perform('end', []);
}

/** Runs `turn` once, and again for as long as it gives a true condition. */
export function repeat(turn: () => Int): void {
  perform('loop', [], NO_RESULT);
  perform('br_if', [turn().register], { immediate: [0] });
  perform('end', []);
}

/** `for (let index = from; index < to; index += step) body(index)`, in unsigned integers. */
export function loop(from: IntLike, to: IntLike, step: IntLike, body: (index: Int) => void): void {
  const index = int(from).variable();
  when(index.isBelow(to), () =>
    repeat(() => {
      body(index);
      index.set(index.add(step));
      return index.isBelow(to);
    }),
  );
}

/** As `loop`, but only takes the steps that end by `to`. Gives the start of the rest. */
export function wholeSteps(from: IntLike, to: IntLike, step: number, body: (index: Int) => void): Int {
  const end = int(to).sub(int(to).sub(from).mod(step));
  loop(from, end, step, body);
  return end;
}

/** Calls `write`'s code as a function of its own, which gets all of the processor's registers to itself. */
export function call(name: string, values: readonly IntLike[], write: (...parameters: Int[]) => void): void {
  const number = routineNumber(name, values.length, (registers) => write(...registers.map((each) => new Int(each))));
  const operands = values.map((value) => int(value).register);
  perform('call', operands, { immediate: unsigned(number), note: name });
}
