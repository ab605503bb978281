import { ArgumentError } from '@tensorloom/core';
import type { MiddlewareHandler } from 'hono';
import { timingSafeEqual } from 'hono/utils/buffer';
import { ApiError } from './errors.js';
import type { AccessOptions } from './options.js';

const ANY = '*';

/** The name in a `Host` header or a bare address, in the one spelling that URLs give it. */
export function hostnameOf(host: string): string | undefined {
  if (/[/\\@?#*\s]/.test(host)) return undefined;
  const url = [`http://${host}`, `http://[${host}]`].find((each) => URL.canParse(each));
  return url && new URL(url).hostname;
}

export function isLoopback(host: string): boolean {
  return /^(localhost|127\.\d+\.\d+\.\d+|\[::1\])$/.test(hostnameOf(host) ?? '');
}

/** Checks the options, and spells their names as clients do. */
export function readAccess({ apiKey, allowedHosts = [], allowedOrigins = [] }: AccessOptions) {
  if (apiKey !== undefined && !/^[!-~]+$/.test(apiKey)) {
    throw new ArgumentError('The API key must be one or more ASCII letters, digits or signs, without spaces');
  }
  const hosts = allowedHosts.map((host) => {
    const name = host === ANY ? ANY : hostnameOf(host);
    if (!name) throw new ArgumentError(`An allowed host is a name such as llm.example.com, or *, and not '${host}'`);
    if (apiKey || isLoopback(name)) return name;
    throw new ArgumentError(`Allowing the host '${host}' opens the server to other machines, so it needs an API key`);
  });
  const origins = allowedOrigins.map((origin) => {
    if (origin !== ANY) return readOrigin(origin);
    if (apiKey) return ANY;
    throw new ArgumentError('Allowing any origin opens the server to every web page, so it needs an API key');
  });
  return { apiKey, hosts, origins };
}

function readOrigin(origin: string): string {
  if (/^[a-z][\w+.-]*:\/\/[^/*]+\/?$/i.test(origin) && URL.canParse(origin)) {
    // A browser's extension has an origin too, but `URL.origin` gives "null" for its scheme.
    const { protocol, host } = new URL(origin);
    return `${protocol}//${host}`;
  }
  throw new ArgumentError(`An allowed origin is one such as http://localhost:5173, or *, and not '${origin}'`);
}

type Access = ReturnType<typeof readAccess>;

const allows = (list: string[], name: string) => list.includes(ANY) || list.includes(name);

/** Any web page can make its visitor's browser call loopback, either openly or by pointing a name of its own there. */
export function refuseForeigners({ hosts, origins }: Access): MiddlewareHandler {
  return ({ req }, next) => {
    const url = new URL(req.url);
    for (const host of [url.host, req.header('host') ?? url.host]) {
      if (isLoopback(host) || allows(hosts, hostnameOf(host) ?? '')) continue;
      throw new ApiError('host_not_allowed', 'This Host is not allowed. See --allow-host, or allowedHosts.');
    }
    const origin = req.header('origin') ?? url.origin;
    if (origin === url.origin || allows(origins, origin)) return next();
    throw new ApiError('origin_not_allowed', 'This Origin is not allowed. See --allow-origin, or allowedOrigins.');
  };
}

export function requireKey(apiKey: string): MiddlewareHandler {
  return async ({ req }, next) => {
    const [, given = ''] = /^Bearer +(.*)$/i.exec(req.header('authorization') ?? '') ?? [];
    if (await timingSafeEqual(apiKey, given)) return next();
    throw new ApiError('invalid_api_key', 'The API key is missing or wrong. Send it as "Authorization: Bearer KEY".');
  };
}
