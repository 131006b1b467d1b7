import { createRequire } from 'node:module'
import path from 'node:path'

let built: string | undefined

/** A file in the package's `dist`, wherever the bundler has put the code that asks. */
export function builtFile(name: string): string {
  built ??= path.join(path.dirname(createRequire(import.meta.url).resolve('capchain/package.json')), 'dist')
  return path.join(built, name)
}
