import { optional, section, type ValueOf } from '../../config/shape.ts';
import * as is from '../../config/values.ts';

const audit = section('', {
  callLog: optional(is.text, 'A JSON Lines log of model calls made outside any job, relative to the workspace.'),
});

export const keys = { audit };

declare module '../../config/schema.ts' {
  interface AuditConfig extends ValueOf<typeof audit> {}
}
