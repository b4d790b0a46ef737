import type { ConfigPart } from '../../config/schema.ts';
import { optional, type Settings, section } from '../../config/shape.ts';
import * as is from '../../config/values.ts';

export const BRAIN = section('What dream-digest takes in, and the brain that holds it.', {
  documents: optional(
    is.listOf(is.text),
    'Files and folders that dream-digest takes in besides memory, relative to the workspace.',
  ),
  gbrain: section('A gbrain installation, to use in place of the embedded brain.', {
    command: optional(is.command, "gbrain's CLI. Without it, the embedded brain is used."),
    secrets: optional(
      is.listOf(is.variableName),
      'The names of the values in .env that gbrain gets, such as its embedding key.',
    ),
  }),
});

const keys = { brain: BRAIN };

export const config: ConfigPart = { keys };

declare module '../../config/schema.ts' {
  interface Config extends Settings<typeof keys> {}
}
