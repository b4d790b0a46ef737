import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    exclude: ['test/live/**', 'test/install/**'],
    testTimeout: 90_000,
    // The tests mostly wait on other processes, so even a small machine has room for several.
    maxWorkers: 3,
  },
});
