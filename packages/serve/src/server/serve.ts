import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { hostname, networkInterfaces } from 'node:os';
import { getRequestListener } from '@hono/node-server';
import { ArgumentError } from '@tensorloom/core';
import { checkRules, isWhole, RULES } from '@tensorloom/core/toolkit';
import { hostnameOf, isLoopback } from '../access.js';
import { createHandler } from '../handler.js';
import { type AccessOptions, DEFAULTS, type HandlerOptions } from '../options.js';
import { fillGapsOfBun } from './bun.js';
import { listen } from './listen.js';

/** Options of {@link serve}. */
export interface ServeOptions extends HandlerOptions {
  /** Where to listen. Any address but loopback needs `apiKey`. Default: `'127.0.0.1'`. */
  host?: string;
  /** 0 takes any that is free. Default: 8000. */
  port?: number;
}

/** A server that is listening. */
export interface Server {
  /** What clients take as their base URL, such as `http://127.0.0.1:8000/v1`. */
  readonly url: string;
  /** Stops listening, and resolves when the replies that were under way have been sent. The models stay loaded. */
  close(): Promise<void>;
}

export const HOST = '127.0.0.1';
export const PORT = 8000;

/** Proxies keep an idle connection for up to a minute, and answer 502 if the server closes it just as they use it. */
const KEEP_ALIVE = 65_000;

/** Runs {@link createHandler} on Node's HTTP server. If it cannot listen, that is an `ArgumentError`. */
export async function serve(options: ServeOptions): Promise<Server> {
  const { host = HOST, port = PORT, ...rest } = options ?? {};
  const isPort = (value: unknown) => isWhole(value, 0) && Number(value) <= 65_535;
  checkRules('serve', { host, port }, { host: RULES.text, port: ['a whole number from 0 to 65535', isPort] });
  const handler = createHandler({ ...rest, ...accessAt(host, rest) });
  const { clientTimeout = DEFAULTS.clientTimeout } = rest;

  const unsent = new Set<ServerResponse>();
  async function fetch(request: Request): Promise<Response> {
    const response = await handler.fetch(request);
    // What is left of a refused body would block the next request on its connection. Hono cuts off one that goes on and on.
    request.body?.pipeTo(new WritableStream()).catch(() => {});
    return response;
  }
  const respond = getRequestListener(fetch, { overrideGlobalObjects: false });
  const server = createServer({ keepAliveTimeout: KEEP_ALIVE }, (request, response) => {
    // Silence is the client's fault only while bytes wait for it. Otherwise the reply is still being worked on.
    response.setTimeout(clientTimeout, () => response.writableLength > 0 && response.destroy());
    unsent.add(response.on('close', () => unsent.delete(response)));
    fillGapsOfBun(request, response);
    respond(request, response);
  });
  await listen(server, host, port);

  async function close(): Promise<void> {
    const ended = new Promise((resolve) => server.close(resolve));
    await handler.drain();
    await Promise.all(Array.from(unsent, (response) => new Promise((resolve) => response.on('close', resolve))));
    // Node would wait without end for a connection that has yet to send a request.
    server.closeAllConnections();
    await ended;
  }
  let closed: Promise<void> | undefined;
  return {
    url: `http://${isEverywhere(host) ? HOST : hostnameOf(host)}:${(server.address() as AddressInfo).port}/v1`,
    close: () => {
      closed ??= close();
      return closed;
    },
  };
}

const isEverywhere = (host: string) => ['0.0.0.0', '[::]'].includes(hostnameOf(host) ?? '');

/** Who may use a server that listens at `host`. The names by which it listens are not foreign. */
export function accessAt(host: string, { apiKey, allowedHosts = [], allowedOrigins }: AccessOptions): AccessOptions {
  if (!hostnameOf(host)) throw new ArgumentError(`The host must be an address or a name, and not '${host}'`);
  if (isLoopback(host)) return { apiKey, allowedHosts, allowedOrigins };
  if (apiKey === undefined) {
    throw new ArgumentError(`Listening on ${host} opens the server to other machines, so it needs an API key`);
  }
  const addresses = Object.values(networkInterfaces()).flatMap((list = []) => list.map(({ address }) => address));
  const own = isEverywhere(host) ? [hostname(), ...addresses] : [];
  return { apiKey, allowedHosts: [host, ...own].concat(allowedHosts), allowedOrigins };
}
