import type { Server } from 'node:http';
import { ArgumentError } from '@tensorloom/core';

export function listen(server: Server, host: string, port: number): Promise<void> {
  return new Promise((resolve, reject) => {
    server.listen(port, host, resolve).on('error', (cause: NodeJS.ErrnoException) => {
      const reason = cause.code === 'EADDRINUSE' ? 'it is in use; choose another port' : cause.message;
      reject(new ArgumentError(`Cannot listen on port ${port} of ${host}: ${reason}`, { cause }));
    });
  });
}
