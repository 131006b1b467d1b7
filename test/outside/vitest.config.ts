import path from 'node:path'
import { defineConfig } from 'vitest/config'
import unit from '../../vitest.config.js'

export default defineConfig({
  ...unit,
  root: path.resolve(import.meta.dirname, '../..'),
  test: { ...unit.test, include: ['test/outside/*.test.ts'], exclude: [] },
})
