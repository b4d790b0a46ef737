import { skillWatchCommand } from '../../features/skills/commands/skill-watch.ts';
import { runProgram } from '../../kit/cli/command.ts';

void runProgram(skillWatchCommand);
