import type { Fault } from '../device/error-scope.js';
import type { DeviceBuffer } from '../memory/buffer.js';
import type { Pipeline } from './pipelines.js';
import type { Recipe } from './recipe.js';

/** How a command moves data, which is all that is needed to tell how far a failure reaches. */
interface Flow {
  readonly reads: readonly DeviceBuffer[];
  readonly writes: readonly DeviceBuffer[];
  /** Buffers whose earlier contents stop mattering here. */
  readonly overwrites: readonly DeviceBuffer[];
}

export interface DispatchCommand extends Flow {
  readonly kind: 'dispatch';
  readonly recipe: Recipe;
  readonly pipeline: Pipeline;
  /** One for each of the recipe's bindings. */
  readonly buffers: readonly DeviceBuffer[];
  readonly scalars: readonly number[];
}

/** Copies a stretch of `reads[0]` to where the host can map it. */
export interface ReadCommand extends Flow {
  readonly kind: 'read';
  /** Both are multiples of 4. */
  readonly start: number;
  readonly size: number;
  /** Set once the command is encoded. */
  staging?: GPUBuffer;
  /** Set once the verdict is in, if the bytes are no answer. */
  fault?: Fault;
}

export interface UploadCommand extends Flow {
  readonly kind: 'upload';
}

/** What a batch holds. An upload goes to the GPU by itself. */
export type BatchCommand = DispatchCommand | ReadCommand;

export type Command = BatchCommand | UploadCommand;

/**
 * Follows a batch's verdict through its commands. It must be called for batches in the order of their submits: then each
 * buffer's `fault` is right for the moment at which each command ran, however long ago that was.
 */
export function settle(commands: readonly Command[], batchFault: Fault | undefined): void {
  for (const command of commands) {
    for (const buffer of command.overwrites) buffer.fault = undefined;
    const fault = command.reads.find((buffer) => buffer.fault)?.fault ?? batchFault;
    if (!fault) continue;
    for (const buffer of command.writes) buffer.fault ??= fault;
    if (command.kind === 'read') command.fault = fault;
  }
}

/** What a failed batch depended on and may have been refused. One of these is a better explanation than its own error. */
export function refusalsBehind(commands: readonly Command[]): (Promise<Fault | undefined> | undefined)[] {
  return commands.flatMap((command) => [
    command.kind === 'dispatch' ? command.pipeline.refusal : undefined,
    ...[...command.reads, ...command.writes].map(({ refusal }) => refusal),
  ]);
}
