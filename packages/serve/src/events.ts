import { ApiError, explain, hangUp } from './errors.js';
import type { Settings } from './options.js';

/** Sends one event. It resolves when the client has room for the next. */
export type Send = (data: object) => Promise<void> | undefined;

/** How many events may wait for a client before their writer does. */
const BACKLOG = 16;

const HEADERS = {
  'Content-Type': 'text/event-stream; charset=utf-8',
  'Cache-Control': 'no-cache',
  // Or nginx would hold the events back until its buffer is full.
  'X-Accel-Buffering': 'no',
};

/**
 * Gives what `write` sends as server-sent events. The response waits for the first of them, so a failure before that rejects,
 * and gets its own status. A later one is the last event. `work` is aborted however the stream ends.
 */
export function eventStream(
  write: (send: Send) => Promise<void>,
  work: AbortController,
  { clientTimeout, log }: Settings,
): Promise<Response> {
  const encoder = new TextEncoder();
  let queue: ReadableStreamDefaultController<Uint8Array> | undefined;
  let room: Promise<void> | undefined;
  let makeRoom = () => {};
  const put = (data: string) => queue?.enqueue(encoder.encode(`data: ${data}\n\n`));
  const body = new ReadableStream<Uint8Array>(
    {
      start(controller) {
        queue = controller;
      },
      pull: () => makeRoom(),
      cancel() {
        queue = undefined;
        work.abort(hangUp());
      },
    },
    { highWaterMark: BACKLOG },
  );
  work.signal.addEventListener('abort', () => makeRoom());

  function waitForRoom(): Promise<void> {
    const giveUp = () => work.abort(new ApiError('client_timeout', `The client read nothing for ${clientTimeout} ms.`));
    const timer = setTimeout(giveUp, clientTimeout);
    return new Promise((resolve) => {
      makeRoom = () => {
        clearTimeout(timer);
        room = undefined;
        resolve();
      };
    });
  }

  return new Promise((respond, refuse) => {
    let hasBegun = false;
    const send: Send = (data) => {
      work.signal.throwIfAborted();
      if (!hasBegun) respond(new Response(body, { headers: HEADERS }));
      hasBegun = true;
      put(JSON.stringify(data));
      if (Number(queue?.desiredSize) <= 0) room ??= waitForRoom();
      return room;
    };
    write(send)
      .then(
        () => put('[DONE]'),
        (error) => (hasBegun ? put(JSON.stringify(explain(error, log))) : refuse(error)),
      )
      .finally(() => {
        queue?.close();
        work.abort(hangUp());
      });
  });
}
