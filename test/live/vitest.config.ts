import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: { include: ['test/live/*.test.ts'], fileParallelism: false, testTimeout: 1_200_000, hookTimeout: 1_200_000 },
});
