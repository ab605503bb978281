import type { IncomingMessage, ServerResponse } from 'node:http';

/** Supplies what the `node:http` of Bun 1.3 lacks for clients that hang up or stall. */
export function fillGapsOfBun(request: IncomingMessage, response: ServerResponse): void {
  if (!process.versions.bun) return;
  const { socket } = request;
  // Hono calls this on a client whose refused body does not end.
  socket.destroySoon ??= () => socket.destroy();

  // Only the socket hears of a hang-up, and only until the request is destroyed, which by default is when its body has been read.
  Object(request)._readableState.autoDestroy = false;
  const close = () => response.emit('close');
  socket.once('close', close);
  response.once('close', () => socket.off('close', close));
}
