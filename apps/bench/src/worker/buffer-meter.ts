/** `MAP_READ` and `MAP_WRITE`. */
const MAPPABLE = 0b11;

/**
 * Follows the bytes of the buffers that the device has made, from now on, and that nobody has destroyed. What a library
 * keeps in its pool counts, as it does for the card. The result gives the most that there have been. Mappable buffers
 * carry uploads and reads, and lie in the host's memory.
 */
export function meterBuffers(device: GPUDevice, { countsMappable = true } = {}): () => number {
  const create = device.createBuffer.bind(device);
  let live = 0;
  let peak = 0;
  const value = (descriptor: GPUBufferDescriptor) => {
    const buffer = create(descriptor);
    if (!countsMappable && descriptor.usage & MAPPABLE) return buffer;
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
