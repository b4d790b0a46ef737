/** Waits for `work`, but not past `ms`. I/O that is ready by then is taken in first, however late the timer fired. */
export async function within(ms: number, work: Promise<unknown>): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  const patience = new Promise((resolve) => {
    timer = setTimeout(() => setImmediate(resolve), ms);
  });
  await Promise.race([work, patience]);
  clearTimeout(timer);
}
