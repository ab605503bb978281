import type { Briefing } from './board.js';

/** What threads need from Node or the web. */
export interface Platform {
  coreCount(): number;
  canShareMemory(): boolean;
  /** Starts a worker that calls `source`, a function, and that keeps no process alive. Gives the way to end it. */
  startWorker(source: string, briefing: Briefing): Promise<() => unknown>;
}
