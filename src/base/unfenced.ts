import { closes, type Fence, fenceOf } from './markdown.ts';

/** The lines of Markdown that are outside its code fences. A fence that is never closed runs to the end. */
export function unfencedLines(markdown: string): string[] {
  let open: Fence | undefined;
  return markdown.split(/\r?\n/).filter((line) => {
    const wasOpen = open;
    open = open ? (closes(line, open) ? undefined : open) : fenceOf(line);
    return !wasOpen && !open;
  });
}
