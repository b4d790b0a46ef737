// How the fields of OpenClaw's rows are read.
import * as z from 'zod/mini';

/** A field that we can do without: absent, null and malformed all read as undefined. */
export const optionalField = <T extends z.ZodMiniType>(type: T) => z.catch(z.optional(type), undefined);

export const amountField = z.pipe(
  z.union([z.number(), z.pipe(z.string().check(z.regex(/^\d+(\.\d+)?$/)), z.transform(Number))]),
  z.number().check(z.gte(0), z.lte(4e15)),
);

export const id = z.string().check(z.regex(/^[^\s\p{Cc}-][^\p{Cc}]{0,199}$/u));

export function causeOf({ issues: [issue] }: z.core.$ZodError): string {
  return issue?.path.length ? `its ${issue.path.join('.')} is missing or malformed` : 'it is not a JSON object';
}
