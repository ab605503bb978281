// Loaded before the program, to give it a backend that cannot start.
import { registerBackend } from '@tensorloom/core';
import { API_VERSION } from '@tensorloom/core/backend';

registerBackend({
  kind: 'absent',
  name: 'absent',
  apiVersion: API_VERSION,
  start: () => Promise.reject(new Error('no such hardware')),
});
