// Not a command: a shim runs this, and evaluates what it prints.

import { messageOf } from '../../base/errors.ts';
import { shimCommands } from '../../core/meter/shim.ts';
import { warn, write } from '../../kit/cli/output.ts';

const [program = '', ...args] = process.argv.slice(2);

shimCommands(program, args, process.env, process.cwd()).then(
  (commands) => write(1, commands.join('\n')),
  (error) => warn(`loopkeeper: ${program} starts with its job's own way to the meter: ${messageOf(error)}`),
);
