import type { ChatRequest, Speed } from '../../protocol.js';
import { keptCell } from '../kept.js';
import { type Child, fill, h } from '../ui/dom.js';
import { formatCount, formatNumber } from '../ui/format.js';

/** A message and its reply. */
export interface Exchange {
  message: string;
  reply: string;
  /** The model had no chat template, and went on from the message. */
  isContinuation: boolean;
  /** The label of the backend. */
  where: string;
  speed?: Speed;
  /** Such as why the reply is cut short. */
  notes: string[];
}

/** A reader who is further from the end than this has scrolled back, and is left there. */
const FOLLOWING_PX = 48;

/** The conversation, which a reload keeps. Its last reply may still be growing. */
export class Transcript {
  readonly exchanges = keptCell<Exchange[]>('chat.transcript', []);
  readonly element = h('div', { class: 'transcript', role: 'log', 'aria-label': 'Transcript', tabindex: 0 });
  #drawLast = () => {};

  /** `welcome` is shown while nothing has been said. */
  constructor(welcome: HTMLElement) {
    fill(
      this.element,
      this.exchanges.value.map((exchange) => this.#elementOf(exchange)),
    );
    this.exchanges.watch(({ length }) => (length === 0 ? fill(this.element, welcome) : welcome.remove()));
    // A reload in the middle of a reply keeps what there is of it.
    addEventListener('pagehide', () => this.element.ariaBusy === 'true' && this.end('A reload cut this reply short.'));
  }

  /** What a chat model is told of the first `count` exchanges. */
  history(count: number): ChatRequest['history'] {
    return this.exchanges.value
      .slice(0, count)
      .filter(({ reply, isContinuation }) => reply && !isContinuation)
      .map(({ message, reply }) => [
        { role: 'user', content: message },
        { role: 'assistant', content: reply },
      ]);
  }

  /** Puts an exchange after the first `count`, in place of any that is there. */
  begin(exchange: Exchange, count: number): void {
    this.exchanges.value = [...this.exchanges.value.slice(0, count), exchange];
    this.element.children[count]?.remove();
    // A screen reader waits for the whole reply.
    this.element.ariaBusy = 'true';
    this.element.append(this.#elementOf(exchange));
    this.showEnd();
  }

  /** Changes the last exchange. */
  update(change: (last: Exchange) => Partial<Exchange>): void {
    const { scrollHeight, scrollTop, clientHeight } = this.element;
    const last = this.exchanges.value[this.exchanges.value.length - 1];
    Object.assign(last, change(last));
    this.#drawLast();
    if (scrollHeight - scrollTop - clientHeight < FOLLOWING_PX) this.showEnd();
  }

  end(note?: string): void {
    if (note) this.update(({ notes }) => ({ notes: [...notes, note] }));
    this.element.ariaBusy = 'false';
    this.exchanges.value = [...this.exchanges.value];
  }

  showEnd(): void {
    this.element.scrollTop = this.element.scrollHeight;
  }

  #elementOf(exchange: Exchange): HTMLElement {
    const { message, isContinuation } = exchange;
    const [reply, notes, speed] = [new Text(), h('p', { class: 'notes' }), h('p', { class: 'hint speed' })];
    this.#drawLast = () => {
      // Text that is only added to can be selected while it grows.
      reply.appendData(exchange.reply.slice(reply.length));
      fill(notes, exchange.notes.join(' '));
      fill(speed, describeSpeed(exchange));
    };
    this.#drawLast();
    const bubble = (speaker: string, look: string, ...text: Child[]) => [
      h('h4', {}, speaker),
      h('p', { class: `text ${look}` }, text),
    ];
    const bubbles = isContinuation
      ? bubble('Your text, continued', 'reply', h('span', { class: 'prompt' }, message), reply)
      : [bubble('You', 'message', message), bubble('The model', 'reply', reply)];
    return h('article', {}, bubbles, notes, speed);
  }
}

function describeSpeed({ speed, where }: Exchange): string {
  if (!speed) return '';
  const { tokens, tokensPerSecond, secondsToFirst } = speed;
  const rate = tokensPerSecond === undefined ? '' : `, ${formatNumber(tokensPerSecond)} a second`;
  return `${formatCount(tokens, 'token')} on ${where}${rate}, first in ${formatNumber(secondsToFirst)} s`;
}
