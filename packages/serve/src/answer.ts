import { readJson } from './body.js';
import { ApiError, explain, hangUp } from './errors.js';
import { eventStream, type Send } from './events.js';
import type { Settings } from './options.js';
import type { Places } from './places.js';

/** What a route is given besides the request's body. */
export interface Call {
  /** Is aborted when the request ends, for whatever reason. */
  readonly signal: AbortSignal;
  /** A request has one place in the queue. One that has several replies written asks for as many. */
  takePlaces(count: number): void;
}

/** Gives the reply's JSON, or a function that sends it as a stream. */
export type Route = (body: unknown, call: Call) => Promise<{ json: object } | { events(send: Send): Promise<void> }>;

/** Takes a request through a route. It holds its place from before its body is read until its work has ended. */
export async function answer(request: Request, route: Route, places: Places, settings: Settings): Promise<Response> {
  const { maxBodyBytes, clientTimeout } = settings;
  const work = new AbortController();
  const { signal } = work;
  const end = () => work.abort(hangUp());
  if (request.signal.aborted) throw hangUp();
  places.requireOpen();
  places.take(work, 1);
  request.signal.addEventListener('abort', end);
  signal.addEventListener('abort', () => {
    request.signal.removeEventListener('abort', end);
    places.free(work);
  });
  try {
    const giveUp = () => work.abort(new ApiError('client_timeout', `The body took more than ${clientTimeout} ms.`));
    const timer = setTimeout(giveUp, clientTimeout);
    const body = await readJson(request, maxBodyBytes, signal).finally(() => clearTimeout(timer));
    signal.throwIfAborted();
    const reply = await route(body, { signal, takePlaces: (count) => places.take(work, count) });
    if ('events' in reply) return await eventStream(reply.events, work, settings);
    end();
    return Response.json(reply.json);
  } catch (error) {
    end();
    throw explain(error, settings.log);
  }
}
