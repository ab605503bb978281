import type { PagedKVCache, PagedSequence } from '@tensorloom/nn';
import { type StepLimits, trimToBucket } from './buckets.js';
import type { ModelWatch } from './model-watch.js';
import type { Request } from './request.js';

/** A request that has pages. */
interface Running {
  readonly request: Request;
  sequence: PagedSequence;
  /** The group of sequences whose keys it can share. */
  group: string;
}

/** What one request has in a step. */
export interface Part {
  readonly request: Request;
  readonly sequence: PagedSequence;
  readonly count: number;
  readonly textLength: number;
}

/**
 * Decides who is in each step. Requests are served in the order in which they came: one starts when there are pages for its whole
 * text, and when pages run out the latest gives up its own and is computed again. So the earliest always advances, and none starves.
 */
export class Scheduler {
  readonly #cache: PagedKVCache;
  readonly #limits: StepLimits;
  readonly #watch: ModelWatch;
  readonly #rereadsAfter: number;
  /** In the order in which they started. */
  readonly #running: Running[] = [];
  #waiting: Request[] = [];

  constructor(cache: PagedKVCache, limits: StepLimits, watch: ModelWatch, rereadsAfter = Infinity) {
    this.#cache = cache;
    this.#limits = limits;
    this.#watch = watch;
    this.#rereadsAfter = rereadsAfter;
  }

  get running(): Request[] {
    return this.#running.map(({ request }) => request);
  }

  get waiting(): readonly Request[] {
    return this.#waiting;
  }

  /** Puts a request at the end of the queue, unless it has a place. */
  add(request: Request): void {
    if (!this.running.includes(request) && !this.#waiting.includes(request)) this.#waiting.push(request);
  }

  /** Frees its place and its pages. The full ones stay cached, for its own return or for the next turn of its chat. */
  remove(request: Request): void {
    const index = this.running.indexOf(request);
    if (index >= 0) close(this.#running.splice(index, 1)[0]);
    else this.#waiting = this.#waiting.filter((other) => other !== request);
  }

  /** The parts of the next step, with their pages reserved. Each reply gets its token, and prompts share what room is left. */
  plan(hasLooked = false): Part[] {
    // The list may lose its end meanwhile, which the loop then does not reach.
    for (const running of this.#running) if (running.request.wantsStep) this.#makeRoom(running);

    const ready = this.#running.filter(({ request }) => request.wantsStep);
    const prompts = ready.filter((running) => lackingTokens(running) > 1);
    const parts = ready.filter((running) => lackingTokens(running) === 1).map((running) => partOf(running, 1));
    let tokens = parts.length;
    while (tokens < this.#limits.stepTokens) {
      const isNew = prompts.length === 0;
      const running = prompts.shift() ?? this.#admit(parts);
      if (!running) break;
      // Before anyone starts on cached keys, the model must be the one that they came from.
      if (isNew && !hasLooked && this.#watch.look()) return this.plan(true);
      hasLooked ||= isNew;
      const count = Math.min(lackingTokens(running), this.#limits.stepTokens - tokens);
      const isLast = prompts.length === 0 && !this.#mayAdmit;
      parts.push(partOf(running, isLast ? trimToBucket(tokens, count) : count));
      tokens += count;
    }
    return parts;
  }

  get #mayAdmit(): boolean {
    return this.#waiting.length > 0 && this.#running.length < this.#limits.maxSequences;
  }

  #admit(parts: readonly Part[]): Running | undefined {
    const index = this.#mayAdmit ? this.#waiting.findIndex(({ wantsStep }) => wantsStep) : -1;
    if (index < 0) return undefined;
    const running = this.#open(this.#waiting[index]);
    if (this.#followsAny(running, parts) || !running.sequence.reserve(running.request.length)) {
      running.sequence.dispose();
      return undefined;
    }
    this.#waiting.splice(index, 1);
    this.#running.push(running);
    return running;
  }

  /** Whether one of the parts is at work on the next page that it needs. It then waits a step, and shares that page. */
  #followsAny({ request: { ids }, sequence, group }: Running, parts: readonly Part[]): boolean {
    const end = sequence.length + this.#limits.pageSize;
    const isWriting = ({ request, sequence }: Part) =>
      sequence.length < end &&
      this.#groupOf(request) === group &&
      ids.slice(0, end).every((id, i) => id === request.ids[i]);
    return end < ids.length && parts.some(isWriting);
  }

  /** Takes pages from later requests until it has enough, or is itself the latest and goes back to wait. */
  #makeRoom(running: Running): void {
    const { request } = running;
    if (running.group !== this.#groupOf(request)) {
      close(running);
      Object.assign(running, this.#open(request));
    }
    while (!running.sequence.reserve(request.length)) {
      const latest = this.#running.pop() as Running;
      close(latest);
      this.#waiting.unshift(latest.request);
      if (latest === running) return;
    }
  }

  #open(request: Request): Running {
    const group = this.#groupOf(request);
    return { request, group, sequence: this.#cache.open(request.ids, { group }) };
  }

  #groupOf({ length, number }: Request): string {
    const { edition, isPure } = this.#watch;
    // Some models turn every key differently once a text is long, so a long text cannot use the keys of a short one.
    return [edition, isPure ? 'all' : number, length > this.#rereadsAfter ? 'long' : 'short'].join();
  }
}

function lackingTokens({ request, sequence }: Running): number {
  return request.length - sequence.length;
}

function partOf({ request, sequence }: Running, count: number): Part {
  return { request, sequence, count, textLength: request.length };
}

function close({ request, sequence }: Running): void {
  sequence.share(request.ids);
  sequence.dispose();
}
