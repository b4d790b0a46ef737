import type { ConfigPart } from '../../config/schema.ts';
import { optional, type Settings, section, withDefault } from '../../config/shape.ts';
import * as is from '../../config/values.ts';

export const AUDIT = section('How budget-audit works.', {
  caution: withDefault(
    is.oneOf('tight', 'balanced', 'safe'),
    'balanced',
    'How much room a recommended limit leaves: tight, balanced or safe.',
  ),
  callLog: optional(is.text, 'A JSON Lines log of model calls made outside any job, relative to the workspace.'),
});

const keys = { audit: AUDIT };

export const config: ConfigPart = { keys };

declare module '../../config/schema.ts' {
  interface Config extends Settings<typeof keys> {}
}
