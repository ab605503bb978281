export { runCommand } from './server/command.js';
export { type Server, type ServeOptions, serve } from './server/serve.js';
