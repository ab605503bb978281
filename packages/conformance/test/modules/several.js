import { cpu } from '@tensorloom/backend-cpu';
import { confusing } from '../wrap.js';

export default [cpu(), confusing('minimum', 'maximum', 'upside down')];

export const absent = { ...cpu({ name: 'absent' }), start: () => Promise.reject(new Error('no driver')) };

export const blind = () => confusing('isNan', 'abs', 'blind');
