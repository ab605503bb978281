import { startOfPartial } from '../markers.js';
import type { ToolCall } from '../reply.js';
import type { CallFormat } from './formats.js';
import { parseCall, scanObject } from './parse.js';

/** Parts the text of a reply from its calls of tools. From where a call may start, it holds all back until the reply ends. */
export class CallReader {
  readonly #format: CallFormat;
  readonly #names: readonly string[];
  /** How a call with no opener starts, less its white space. */
  readonly #bareStarts: readonly string[];
  readonly #answersInJson: boolean;
  #passed = '';
  #held = '';

  constructor(format: CallFormat, names: readonly string[], answersInJson: boolean) {
    this.#answersInJson = answersInJson;
    this.#format = format;
    this.#names = names;
    const starts = names.map((name) => `{"name":${JSON.stringify(name)}`.replace(/\s/g, ''));
    this.#bareStarts = format.isBare ? [...starts, '{"type":"function"', '{"parameters":'] : [];
  }

  /** The text that is now known to come before any call. */
  push(piece: string): string {
    const text = this.#held + piece;
    const end = this.#mayBeBare(text) ? 0 : this.#startOfCall(text);
    // The line break before a call belongs to its markup.
    const free = text.slice(0, end).trimEnd();
    this.#passed += free;
    this.#held = text.slice(free.length);
    return free;
  }

  /**
   * The calls, and the text that was held back and is none. That includes a malformed call, so that nothing is lost or made up.
   * Only one that `isCut` left unfinished is dropped.
   */
  end(isCut: boolean): { calls: ToolCall[]; text: string } {
    const { opener, closer, isBare } = this.#format;
    const calls: ToolCall[] = [];
    let [text, rest] = ['', this.#held];
    let mayBeBare = this.#mayBeBare(rest);
    while (rest.trim() !== '') {
      const start = mayBeBare ? 0 : this.#startOfCall(rest);
      const [before, markup] = [rest.slice(0, start), rest.slice(start).trimStart()];
      const body = markup.slice(markup.startsWith(opener) ? opener.length : 0).trimStart();
      const found = parseCall(body, this.#names);
      if (found) {
        calls.push(found.call);
        text += before.trimEnd();
        // Llama parts several calls by semicolons.
        rest = body.slice(found.length).replace(isBare ? /^[\s;]*/ : /^\s*/, '');
        if (closer.startsWith(rest.slice(0, closer.length))) rest = rest.slice(closer.length);
        mayBeBare = isBare && rest.startsWith('{');
      } else if (isCut && (opener.startsWith(markup) || this.#isUnfinished(body))) {
        return { calls, text: text + (markup === '' ? before : before.trimEnd()) };
      } else {
        // Llama's opener is a special token, which no text shows.
        const passed = rest.slice(0, start + (mayBeBare ? 1 : opener.length));
        text += isBare ? passed.replace(opener, '') : passed;
        [rest, mayBeBare] = [rest.slice(passed.length), false];
      }
    }
    return { calls, text: calls.length > 0 ? text : text + rest };
  }

  #isUnfinished(body: string): boolean {
    return body === '' || (body.startsWith('{') && !scanObject(body));
  }

  #mayBeBare(text: string): boolean {
    if (this.#passed !== '' || this.#bareStarts.length === 0) return false;
    const tight = text.replace(/\s/g, '');
    return this.#bareStarts.some((start) => start.startsWith(tight) || tight.startsWith(start));
  }

  /** Where the first opener is, or may be starting. One in the thoughts that open a reply is only talk of a call. */
  #startOfCall(text: string): number {
    // An answer in JSON has begun, so an opener could only be in one of its strings.
    if (this.#answersInJson && this.#passed !== '') return text.length;
    const all = this.#passed + text;
    const thoughts = /^\s*<think>.*?(<\/think>|$)/s.exec(all)?.[0].length ?? 0;
    const from = Math.max(0, thoughts - this.#passed.length);
    const start = text.indexOf(this.#format.opener, from);
    return start >= 0 ? start : Math.max(from, startOfPartial(text, [this.#format.opener]));
  }
}
