import { runProgram } from '../../kit/cli/command.ts';
import { defineLoopkeeper } from '../cli/menu.ts';

void runProgram((program, context) => defineLoopkeeper(program, context, process.argv.slice(2)));
