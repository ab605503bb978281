import { describe } from '../arguments.js';
import type { Device } from '../backend/device.js';
import { activeTrace, withTrace } from '../compile/trace.js';
import { bytesPerElement } from '../data/dtype.js';
import { decode } from '../data/host-array.js';
import { range } from '../data/shape.js';
import { ArgumentError, CheckError } from '../errors.js';
import { launchMap } from '../formula/launch.js';
import { constant, load, parameter, type Term } from '../formula/term.js';
import { evaluate, evaluateReduction } from '../ops/evaluate.js';
import { truthOf } from '../ops/operands.js';
import { reshape } from '../ops/view.js';
import { scope } from './scope.js';
import type { Value } from './storage.js';
import { checkTensor, keep, type Tensor } from './tensor.js';
import { type PendingVerdict, verdictSources } from './transfer.js';
import { Variable } from './variable.js';

/** The checks of one device. A variable holds the number of the first to fail, so checks compile like any other state. */
class Checks {
  readonly #device: Device;
  readonly #firstFailure: Variable;
  /** What the variable holds for as long as no check has run since the last read. */
  #untouched: Value;
  /** Compiled functions may fail at any later call, so their messages stay. Others go with the next read. */
  readonly #compiledMessages = new Map<string, number>();
  #eagerMessages = new Map<string, number>();
  #lastNumber = 0;

  constructor(device: Device) {
    this.#device = device;
    this.#untouched = this.#zero();
    this.#firstFailure = keep(new Variable(this.#untouched));
    // It is not the user's to free, so it must not look like a leak.
    device.tally.liveTensors--;
    device.addLiveBytes(-bytesPerElement('int32'));
    verdictSources.set(device, () => this.#takeVerdict());
    device.repairs.push(() =>
      withTrace(undefined, () => {
        if (this.#isUntouched) this.#reset();
      }),
    );
  }

  add(condition: Tensor, message: string): void {
    const messages = activeTrace() ? this.#compiledMessages : this.#eagerMessages;
    const number = messages.get(message) ?? ++this.#lastNumber;
    messages.set(message, number);
    const earlier = load(this.#firstFailure.value);
    const truth = (x: Tensor) => truthOf('check', x).cast('int32');
    const epilogue = (holds: Term) => earlier.unless(earlier.or(holds).equal(0), parameter(number, 'int32'));
    const overAll = { axes: range(condition.ndim), dtype: 'int32', resultShape: [], epilogue } as const;
    // Checks of single values are element-wise, so a compiled function runs many of them in one kernel.
    const first =
      condition.size === 1
        ? evaluate('check', epilogue(truth(reshape(condition, []))), 'int32')
        : evaluateReduction('check', 'prod', truth(condition), overAll);
    this.#firstFailure.assign(first);
  }

  get #isUntouched(): boolean {
    return this.#firstFailure.value.storage === this.#untouched.storage;
  }

  #takeVerdict(): PendingVerdict | undefined {
    if (this.#isUntouched) return undefined;
    const flag = this.#firstFailure.value;
    const eagerMessages = this.#eagerMessages;
    flag.storage.retain();
    this.#reset();
    const verify = (bytes: Uint8Array) => {
      const [failed] = decode(bytes, 'int32');
      if (failed === 0) return;
      throw new CheckError([...eagerMessages, ...this.#compiledMessages].find(([, number]) => number === failed)?.[0]);
    };
    return { flag, verify };
  }

  #reset(): void {
    try {
      this.#untouched = this.#zero();
    } catch {
      // A full device must stay readable. Its flag stays as it is, and the next read verifies it again.
      return;
    }
    this.#firstFailure.rebind(this.#untouched);
    this.#eagerMessages = new Map();
  }

  #zero(): Value {
    return launchMap(constant(0, 'int32'), { device: this.#device, dtype: 'int32', shape: [] });
  }
}

const checksByDevice = /* @__PURE__ */ new WeakMap<Device, Checks>();

/**
 * An assertion on the device, which needs no wait and works inside compiled functions. If `condition` holds a false,
 * the device's next read rejects with a `CheckError` that has this message, and the device goes on working.
 */
export function check(condition: Tensor, message: string): void {
  const { device } = checkTensor('check', condition);
  if (typeof message !== 'string')
    throw new ArgumentError(`check: the message must be a string, not ${describe(message)}`);
  const checks = checksByDevice.get(device) ?? withTrace(undefined, () => new Checks(device));
  checksByDevice.set(device, checks);
  scope(() => checks.add(condition, message));
}
