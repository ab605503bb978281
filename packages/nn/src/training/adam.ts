import { ArgumentError } from '@tensorloom/core';
import { checkOptions, describe } from '@tensorloom/core/toolkit';
import { type Algorithm, type CommonSettings, Optimizer, type OptimizerOptions, type Trainable } from './optimizer.js';
import { requireNonNegative } from './settings.js';

/** Options of `Adam` and `AdamW`. */
export interface AdamOptions extends OptimizerOptions {
  /** How much of the average gradient, and of the average squared gradient, each step keeps. Default: `[0.9, 0.999]`. */
  betas?: readonly [number, number];
  /** Added to the denominator. Default: 1e-8. */
  eps?: number;
}

export interface AdamSettings extends CommonSettings {
  readonly betas: readonly [number, number];
  readonly eps: number;
}

function adam(name: 'Adam' | 'AdamW'): Algorithm<AdamSettings> {
  return {
    name,
    moments: ['exp_avg', 'exp_avg_sq'],
    keepsMoments: () => true,
    check({ betas, eps }) {
      requireNonNegative(name, { eps });
      const isBeta = (beta: unknown) => typeof beta === 'number' && beta >= 0 && beta < 1;
      if (!Array.isArray(betas) || betas.length !== 2 || !betas.every(isBeta)) {
        throw new ArgumentError(`${name}: betas must be two numbers from 0 to below 1, but is ${describe(betas)}`);
      }
    },
    begin({ betas: [beta1, beta2], eps }, lr, counts) {
      // 1 - beta^count, spelled so that float32 loses no digits to a beta near 1.
      const correction = (beta: number) => counts.mul(Math.log(beta)).expm1().neg();
      const stepSizes = lr.div(correction(beta1));
      const rootCorrections = correction(beta2).sqrt();
      return ({ value, gradient, weightDecay, advance, pick }) => {
        if (weightDecay > 0 && name === 'AdamW') value = value.sub(value.mul(weightDecay).mul(pick(lr)));
        else if (weightDecay > 0) gradient = gradient.add(value.mul(weightDecay));
        const mean = advance('exp_avg', (old) => old.mul(beta1).add(gradient.mul(1 - beta1)));
        const meanSquare = advance('exp_avg_sq', (old) => old.mul(beta2).add(gradient.mul(1 - beta2).mul(gradient)));
        const denominator = meanSquare.sqrt().div(pick(rootCorrections)).add(eps);
        return value.sub(mean.div(denominator).mul(pick(stepSizes)));
      };
    },
  };
}

/** What `Adam` and `AdamW` share. */
abstract class AdamFamily extends Optimizer<AdamSettings> {
  protected constructor(name: 'Adam' | 'AdamW', trainable: Trainable, options: AdamOptions, defaultDecay: number) {
    checkOptions(name, options, ['lr', 'betas', 'eps', 'weightDecay', 'noDecay']);
    const { lr = 1e-3, betas = [0.9, 0.999], eps = 1e-8, weightDecay = defaultDecay, noDecay } = options;
    super(adam(name), trainable, { lr, betas, eps, weightDecay }, noDecay);
  }

  /** Frozen, so that a change to one of the two is an error and not lost: set the pair. */
  get betas(): readonly [number, number] {
    return Object.freeze(this.setting('betas'));
  }

  set betas(betas: readonly [number, number]) {
    this.configure({ betas });
  }

  get eps(): number {
    return this.setting('eps');
  }

  set eps(eps: number) {
    this.configure({ eps });
  }
}

/** PyTorch's `Adam`, whose `weightDecay` is a term of the gradient. */
export class Adam extends AdamFamily {
  constructor(trainable: Trainable, options: AdamOptions = {}) {
    super('Adam', trainable, options, 0);
  }
}

/** PyTorch's `AdamW`, whose `weightDecay` shrinks the parameters and leaves the averages alone. */
export class AdamW extends AdamFamily {
  constructor(trainable: Trainable, options: AdamOptions = {}) {
    super('AdamW', trainable, options, 0.01);
  }
}
