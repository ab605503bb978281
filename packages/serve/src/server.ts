export { runCommand } from './server/command.js';
export { type ServeOptions, type Server, serve } from './server/serve.js';
