// Variables that make a shell load code as it starts. The host runs its shell prefix through one, outside every sandbox.
import type { Environment } from '../need.js'

const pathsIn = (list: string): string[] => list.split(/[: ]/).filter((name) => name.includes('/'))

/** The files and folders that each names. In a list of folders, an empty entry is the working folder. */
const VARIABLES: Readonly<Record<string, (value: string, home: string) => string[]>> = {
  BASH_ENV: (file, home) => [file.replace(/^(?:~|\$HOME|\$\{HOME\})(?=\/)/, () => home)],
  LD_LIBRARY_PATH: (folders) => folders.split(/[:;]/),
  LD_PRELOAD: pathsIn,
  LD_AUDIT: pathsIn,
}

/** Those that are not absolute are looked for wherever the shell starts. */
export const loadedByShell = (env: Environment, home: string): { variable: string; file: string }[] =>
  Object.entries(VARIABLES).flatMap(([variable, filesIn]) => {
    const value = env[variable]
    return value ? filesIn(value, home).map((file) => ({ variable, file })) : []
  })
