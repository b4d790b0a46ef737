/** `default` is the value that holds when the key is left out. `otherwise` says what holds when no one value does. */
export type Description = { about: string; default?: string | number | boolean; otherwise?: string };

export const or = (value: string | number | boolean, about: string): Description => ({ about, default: value });
export const unless = (otherwise: string, about: string): Description => ({ about, otherwise });
export const group = (about: string): Description => ({ about });
export const optional = (about: string): Description => unless('none', about);
export const limit = (about: string): Description => unless('no limit', about);
export const required = (about: string): Description => unless('required', about);
