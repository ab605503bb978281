/** The command ran and failed: one line on stderr, and exit code 1. */
export class CommandError extends Error {}

/** The command line is wrong: one line on stderr, and exit code 2. */
export class UsageError extends CommandError {}
