import { defineLoopkeeper } from '../menu.ts';
import { runProgram } from '../program.ts';

void runProgram((program, context) => defineLoopkeeper(program, context, process.argv.slice(2)));
