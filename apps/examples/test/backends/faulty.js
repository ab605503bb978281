// Loaded before the program, to give it backends that get the last element of every result wrong.
import { cpu } from '@tensorloom/backend-cpu';
import { registerBackend } from '@tensorloom/core';

function faulty(name, error) {
  const plugin = cpu({ name });
  return {
    ...plugin,
    async start() {
      const backend = await plugin.start();
      const read = backend.read.bind(backend);
      backend.read = async (...range) => {
        const bytes = await read(...range);
        const values = new Float32Array(bytes.buffer);
        values[values.length - 1] += error;
        return bytes;
      };
      return backend;
    },
  };
}

registerBackend(faulty('skewed', 1e-3));
registerBackend(faulty('nan', Number.NaN));
