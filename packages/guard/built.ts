import { createRequire } from 'node:module'
import path from 'node:path'

/** A file in the package's `dist`, wherever the bundler has put the code that asks. */
export const builtFile = (name: string): string =>
  path.join(path.dirname(createRequire(import.meta.url).resolve('capchain/package.json')), 'dist', name)
