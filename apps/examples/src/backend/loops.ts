import type { Addressing, LoopNest } from '@tensorloom/core/backend';

// In generated code, loop n counts in `i${n}`, input n is the typed array `in${n}`, and the output is `out`.

/** Wraps `body` in the kernel's loops from `first` up to `end`. A negative number counts from the innermost. */
export function loops({ shape }: LoopNest, first: number, end: number | undefined, body: string): string {
  const headers = shape.map((length, axis) => `for (let i${axis} = 0; i${axis} < ${length}; i${axis}++)`);
  return `${headers.slice(first, end).join('\n')} {\n${body}\n}`;
}

/** A loop whose stride is zero is left out, so an address can be used outside the loops that it does not depend on. */
export function address({ offset, strides }: Addressing): string {
  return [offset, ...strides.flatMap((stride, axis) => (stride === 0 ? [] : `i${axis} * ${stride}`))].join(' + ');
}

/** The current element of an input, or the one `shift` elements further on. */
export function load({ inputs }: LoopNest, index: number, shift = '0'): string {
  const element = `in${index}[${address(inputs[index])} + ${shift}]`;
  return inputs[index].dtype === 'float16' ? `halfToFloat(${element})` : element;
}

export function store({ outputs: [output] }: LoopNest, value: string, shift = '0'): string {
  return `out[${address(output)} + ${shift}] = ${output.dtype === 'float16' ? `floatToHalf(${value})` : value};`;
}
