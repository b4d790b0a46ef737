import { optional, type Settings, section } from '../../config/shape.ts';
import * as is from '../../config/values.ts';

export const BRAIN = section('What dream-digest takes in, and the brain that holds it.', {
  documents: optional(
    is.texts,
    'Files and folders that dream-digest takes in besides memory, relative to the workspace.',
  ),
  gbrain: section('A gbrain installation, to use in place of the embedded brain.', {
    command: optional(is.command, "gbrain's CLI. Without it, the embedded brain is used."),
    secrets: optional(is.secrets, 'The names of the values in .env that gbrain gets, such as its embedding key.'),
  }),
});

export const keys = { brain: BRAIN };

declare module '../../config/schema.ts' {
  interface Config extends Settings<typeof keys> {}
}
