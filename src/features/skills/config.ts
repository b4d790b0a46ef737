import { optional, type Settings, section } from '../../config/shape.ts';
import * as is from '../../config/values.ts';

const SKILLS = section('Agent skills to watch.', {
  dirs: optional(is.texts, 'Folders of skills. "skills sync" copies into the first.'),
});

export const keys = { skills: SKILLS };

declare module '../../config/schema.ts' {
  interface Config extends Settings<typeof keys> {}
}
