import path from 'node:path'

/** A file in the package's `dist`, wherever the bundler has put the code that asks. */
export function builtFile(name: string): string {
  // Not imported at the top, where every hook would pay for it.
  const { resolve } = process.getBuiltinModule('node:module').createRequire(import.meta.url)
  return path.join(path.dirname(resolve('capchain/package.json')), 'dist', name)
}
