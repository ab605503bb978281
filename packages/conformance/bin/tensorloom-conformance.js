#!/usr/bin/env node
// Not built, because package managers link a command when they install, and a checkout has no dist yet.
import { main } from '../dist/cli/main.js';

await main(process.argv.slice(2));
