import { kept } from '../kept.js';
import { field, textArea, textInput } from '../ui/controls.js';
import { h } from '../ui/dom.js';

/** Makes the field for one argument of a task's call. What is typed there is kept under `key`. */
export type TaskInput = (key: string) => {
  element: HTMLElement;
  read(): unknown;
  /** Takes dropped files if they are of its kind, and says whether they were. */
  take?(files: FileList): boolean;
};

export function lineInput(label: string, example: string): TaskInput {
  return (key) => {
    const input = kept(key, textInput(example, { required: true, dir: 'auto' }));
    return { element: field(label, input), read: () => input.value };
  };
}

export function passageInput(label: string, example: string): TaskInput {
  return (key) => {
    const input = kept(key, textArea(example, { required: true, rows: 4 }));
    return { element: field(label, input), read: () => input.value };
  };
}

/** Gives the lines that are not blank. */
export function listInput(label: string, examples: string[]): TaskInput {
  return (key) => {
    const { element, read } = passageInput(label, examples.join('\n'))(key);
    const lines = () => String(read()).split('\n');
    return { element, read: () => lines().flatMap((line) => line.trim() || []) };
  };
}

/** Gives a file, or with `multiple` a list of them. */
export function fileInput(label: string, kind: 'audio' | 'image', { multiple = false } = {}): TaskInput {
  return () => {
    const input = h('input', { type: 'file', accept: `${kind}/*`, required: true, multiple });
    return {
      element: field(label, input),
      read: () => (multiple ? [...(input.files ?? [])] : input.files?.[0]),
      take(files) {
        const fits = [...files].every(({ type }) => type.startsWith(`${kind}/`)) && (multiple || files.length === 1);
        if (fits) input.files = files;
        return fits;
      },
    };
  };
}
