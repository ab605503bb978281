import { ArgumentError } from '@tensorloom/core';
import { checkOptions, describe } from '@tensorloom/core/toolkit';
import { type Algorithm, type CommonSettings, Optimizer, type OptimizerOptions, type Trainable } from './optimizer.js';
import { requireNonNegative } from './settings.js';

/** Options of `SGD`. */
export interface SGDOptions extends OptimizerOptions {
  /** How much of its velocity each step keeps. Default: 0. */
  momentum?: number;
  /** How much of each gradient but the first is kept out of the velocity. Default: 0. */
  dampening?: number;
  /** Looks one step ahead along the velocity. It needs momentum and no dampening. Default: `false`. */
  nesterov?: boolean;
}

export interface SGDSettings extends CommonSettings {
  readonly momentum: number;
  readonly dampening: number;
  readonly nesterov: boolean;
}

const sgd: Algorithm<SGDSettings> = {
  name: 'SGD',
  moments: ['momentum_buffer'],
  keepsMoments: ({ momentum }) => momentum > 0,
  check({ momentum, dampening, nesterov }) {
    requireNonNegative('SGD', { momentum, dampening });
    if (typeof nesterov !== 'boolean') {
      throw new ArgumentError(`SGD: nesterov must be true or false, but is ${describe(nesterov)}`);
    }
    if (nesterov && (momentum === 0 || dampening > 0)) {
      throw new ArgumentError('SGD: nesterov needs a momentum above 0, and no dampening');
    }
  },
  begin({ momentum, dampening, nesterov }, lr, counts) {
    // The first gradient is not dampened.
    const damping = counts.greater(1).cast(counts.dtype).mul(-dampening).add(1);
    return ({ value, gradient, weightDecay, advance, pick }) => {
      let direction = weightDecay > 0 ? gradient.add(value.mul(weightDecay)) : gradient;
      if (momentum > 0) {
        const push = dampening > 0 ? direction.mul(pick(damping)) : direction;
        const velocity = advance('momentum_buffer', (old) => old.mul(momentum).add(push));
        direction = nesterov ? direction.add(velocity.mul(momentum)) : velocity;
      }
      return value.sub(direction.mul(pick(lr)));
    };
  },
};

/** PyTorch's `SGD`: gradient descent, with momentum if asked for. */
export class SGD extends Optimizer<SGDSettings> {
  constructor(trainable: Trainable, options: SGDOptions = {}) {
    checkOptions('SGD', options, ['lr', 'momentum', 'dampening', 'nesterov', 'weightDecay', 'noDecay']);
    const { lr = 1e-3, momentum = 0, dampening = 0, nesterov = false, weightDecay = 0, noDecay } = options;
    super(sgd, trainable, { lr, momentum, dampening, nesterov, weightDecay }, noDecay);
  }

  get momentum(): number {
    return this.setting('momentum');
  }

  set momentum(momentum: number) {
    this.configure({ momentum });
  }

  get dampening(): number {
    return this.setting('dampening');
  }

  set dampening(dampening: number) {
    this.configure({ dampening });
  }

  get nesterov(): boolean {
    return this.setting('nesterov');
  }

  set nesterov(nesterov: boolean) {
    this.configure({ nesterov });
  }
}
