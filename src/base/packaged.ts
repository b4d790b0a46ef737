import path from 'node:path';
import { ownProgram } from './own-program.ts';

/** A file that is installed with loopkeeper, by its path within the package. */
export const packagedFile = (...parts: string[]): string =>
  path.join(ownProgram('loopkeeper')[1], '..', '..', ...parts);
