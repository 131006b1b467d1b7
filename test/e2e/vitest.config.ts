import path from 'node:path'
import { defineConfig } from 'vitest/config'
import unit from '../../vitest.config.js'

export default defineConfig({
  ...unit,
  root: path.resolve(import.meta.dirname, '../..'),
  test: {
    ...unit.test,
    include: ['test/e2e/**/*.test.ts'],
    exclude: ['**/node_modules/**'],
    // Each file starts whole programs: a host, a database or a browser.
    fileParallelism: false,
  },
})
