// What the loops need of a brain, whether it is the embedded one or gbrain.

/** `memory` is a note with a date in its name, and `note` any other in the memory folder. */
export type PageKind = 'memory' | 'events' | 'chat' | 'note' | 'document';

/** One file's text, already redacted. Its name is the file's path as the operator knows it. */
export type BrainPage = { name: string; kind: PageKind; text: string };

export type Hit = { page: string; excerpt: string };

export type Anomaly = {
  /** The same for as long as the anomaly lasts, whatever numbers its message holds. */
  key: string;
  message: string;
  /** A healthy brain may have it, so it matters only if it appears after the first examination. */
  mild?: true;
};

export type Brain = {
  name: 'embedded' | 'gbrain';
  /** Adds or replaces pages, and gives the reason for each one that it would not take, by name. */
  put(pages: readonly BrainPage[]): Promise<Map<string, string>>;
  /** A page that is not there is no error. */
  remove(names: readonly string[]): Promise<void>;
  /** The nightly work on its own index. */
  consolidate(): Promise<void>;
  /** The pages that others have written straight into it. */
  writtenByOthers(since: number): Promise<Hit[]>;
  search(query: string, most: number): Promise<Hit[]>;
  /** Counts by what they count, such as `pages`. */
  statistics(): Promise<Record<string, number>>;
  /** `files` gives the path of every source file by its page's name, whether or not that page was pruned. */
  examine(files: ReadonlyMap<string, string>): Promise<Anomaly[]>;
};

export const EXCERPT_LENGTH = 240;
