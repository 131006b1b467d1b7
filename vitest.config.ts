import { availableParallelism } from 'node:os'
import { defineConfig } from 'vitest/config'

export default defineConfig({
  ssr: { resolve: { conditions: ['capchain-source', 'node'] } },
  test: {
    include: ['packages/**/*.test.ts', 'test/**/*.test.ts'],
    exclude: ['test/e2e/**', 'test/outside/**', '**/node_modules/**'],
    setupFiles: ['test/support/seed.ts'],
    // Many tests wait on the processes that they start.
    maxWorkers: Math.max(2, availableParallelism() - 1),
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // For `npm run test:kernel`.
    coverage: { include: ['packages/guard/authorize/*.ts'], reporter: ['text'], thresholds: { 100: true } },
  },
})
