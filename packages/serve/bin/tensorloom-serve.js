#!/usr/bin/env node
// Not built, because package managers link a command when they install, and a checkout has no dist yet.
import { runCommand } from '../dist/node/server.js';

process.exitCode = await runCommand(process.argv.slice(2));
