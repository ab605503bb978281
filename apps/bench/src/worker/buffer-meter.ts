/**
 * Follows the bytes of the buffers that the device has made, from now on, and that nobody has destroyed. What a library
 * keeps in its pool counts, as it does for the card. The result gives the most that there have been.
 */
export function meterBuffers(device: GPUDevice): () => number {
  const create = device.createBuffer.bind(device);
  let live = 0;
  let peak = 0;
  const value = (descriptor: GPUBufferDescriptor) => {
    const buffer = create(descriptor);
    const destroy = buffer.destroy.bind(buffer);
    let { size } = descriptor;
    live += size;
    peak = Math.max(peak, live);
    return Object.defineProperty(buffer, 'destroy', {
      value() {
        live -= size;
        // It may be destroyed twice.
        size = 0;
        destroy();
      },
    });
  };
  Object.defineProperty(device, 'createBuffer', { value, configurable: true });
  return () => peak;
}
