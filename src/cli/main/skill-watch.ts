import { skillWatchCommand } from '../commands/skill-watch.ts';
import { runProgram } from '../program.ts';

void runProgram(skillWatchCommand);
