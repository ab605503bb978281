import type { Tensor } from '@tensorloom/core';
import { checkChance, dropout } from '@tensorloom/core/fused';
import { checkOptions } from '@tensorloom/core/toolkit';
import { Module } from '../module.js';
import { refuseExtra } from './extra-arguments.js';
import type { LayerOptions } from './parameter.js';

/** Options of {@link Dropout}. It has no parameters, so those of every layer change nothing. */
export interface DropoutLayerOptions extends LayerOptions {
  /** The chance that an element is dropped. Default: 0.5. */
  p?: number;
}

/** `dropout` in training mode, and no change otherwise. It takes the chance as `0.1` or as `{ p: 0.1 }`. */
export class Dropout extends Module {
  p: number;

  constructor(p?: number | DropoutLayerOptions, options: LayerOptions = {}) {
    super();
    checkOptions('Dropout', options, ['dtype', 'device', 'initialize']);
    const given = typeof p === 'object' ? checkOptions('Dropout', p, ['p', 'dtype', 'device', 'initialize']).p : p;
    this.p = checkChance('Dropout', 'p', given ?? 0.5);
  }

  forward(x: Tensor): Tensor;
  forward(x: Tensor, ...extra: unknown[]): Tensor {
    refuseExtra('Dropout', extra, 'Set its mode with train() or eval().');
    return dropout(x, this.p, { training: this.p > 0 && this.training });
  }
}
