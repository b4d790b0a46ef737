import type { ConfigPart } from '../../config/schema.ts';
import { optional, type Settings, section } from '../../config/shape.ts';
import * as is from '../../config/values.ts';

export const SKILLS = section('Agent skills to watch.', {
  dirs: optional(is.listOf(is.text), 'Folders of skills. "skills sync" copies into the first.'),
});

const keys = { skills: SKILLS };

export const config: ConfigPart = { keys };

declare module '../../config/schema.ts' {
  interface Config extends Settings<typeof keys> {}
}
