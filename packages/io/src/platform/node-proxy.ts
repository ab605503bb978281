// undici's own reading of these variables differs from Python's: it sends https through HTTP_PROXY, and knows no ALL_PROXY.
import { BlockList, isIPv4 } from 'node:net';

/** The address of the proxy for a URL: that of its scheme, or else of `ALL_PROXY`. */
export function proxyFor(url: URL): string | undefined {
  if (!/^https?:$/.test(url.protocol)) return undefined;
  const name = [`${url.protocol.slice(0, -1)}_proxy`, 'all_proxy'].find(variable);
  const exempt = variable('no_proxy').split(',');
  if (!name || exempt.some((entry) => matches(entry.trim().toLowerCase(), url))) return undefined;
  // socks5h asks that the proxy look up names, which undici always has it do.
  const address = variable(name)
    .replace(/^(?!.*:\/\/)/, 'http://')
    .replace(/^socks5h:/i, 'socks5:');
  if (/^(https?|socks5):/i.test(address) && URL.canParse(address)) return address;
  // It is not quoted, since it may hold a password.
  throw new Error(`${name.toUpperCase()} is not an http, https or socks5 URL`);
}

/** A host stands for its subdomains too, and after a dot for those alone. It may have a port. */
function matches(entry: string, { protocol, hostname, port, origin }: URL): boolean {
  if (entry === '*' || entry === origin || `[${entry}]` === hostname || isInSubnet(hostname, entry)) return true;
  const ending = entry.replace(/^\*/, '');
  const hosts = [hostname, `${hostname}:${port || (protocol === 'https:' ? 443 : 80)}`];
  return entry !== '' && hosts.some((host) => host === ending || host.endsWith(ending.replace(/^\.?/, '.')));
}

/** Whether a host is an IPv4 address in a range such as `10.0.0.0/8`. */
function isInSubnet(hostname: string, range: string): boolean {
  const [, network = '', bits] = /^(.+)\/([12]?\d|3[0-2])$/.exec(range) ?? [];
  if (!isIPv4(network) || !isIPv4(hostname)) return false;
  const subnet = new BlockList();
  subnet.addSubnet(network, Number(bits));
  return subnet.check(hostname);
}

function variable(name: string): string {
  return process.env[name] ?? process.env[name.toUpperCase()] ?? '';
}
