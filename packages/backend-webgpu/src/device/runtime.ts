/** Where adapters come from. */
export interface Runtime {
  readonly gpu: GPU;
  /** Whether the backend started it, and so chose its settings and knows its WGSL. */
  readonly isOurs: boolean;
  /** Is told of each device that the backend asks for. */
  adopt?(device: GPUDevice): void;
}
