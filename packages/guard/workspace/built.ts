import { createRequire } from 'node:module'
import path from 'node:path'

/** A file in the package's `dist`, wherever the bundler has put the code that asks. */
export function builtFile(name: string): string {
  const { resolve } = createRequire(import.meta.url)
  return path.join(path.dirname(resolve('capchain/package.json')), 'dist', name)
}
