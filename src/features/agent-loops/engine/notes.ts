const HEADING = /^ {0,3}(?:#{1,6} *(?:\*\*)?|\*\*)(?:\d+[.)] )?updated notes(?: for the next run)?[:*# ]*$/gim;

/** A reply without the notes that end it. `flaw` says why there are none that can be kept. */
type Split = { body: string; notes?: string; flaw?: string };

export function splitNotes(reply: string, most: number): Split {
  const heading = [...reply.matchAll(HEADING)].at(-1);
  if (!heading) return { body: reply, flaw: 'The report does not end with its updated notes.' };
  const [body, notes] = [reply.slice(0, heading.index).trim(), reply.slice(heading.index + heading[0].length).trim()];
  if (notes === '') return { body, flaw: 'The updated notes are empty. With nothing to keep, say so there.' };
  // Cutting them would lose whatever came last, which is often the cursor.
  if (notes.length > most)
    return { body, flaw: `The updated notes have ${notes.length} characters, and the most is ${most}.` };
  return { body, notes };
}
