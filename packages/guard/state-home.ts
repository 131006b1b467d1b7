import path from 'node:path'

export const userHome = (): string =>
  process.env[process.platform === 'win32' ? 'USERPROFILE' : 'HOME'] || process.getBuiltinModule('node:os').homedir()

/** `CAPCHAIN_HOME`, or else the user's state folder. */
export function stateHomeFor(home: string): string {
  const { CAPCHAIN_HOME, XDG_STATE_HOME, LOCALAPPDATA } = process.env
  if (CAPCHAIN_HOME) return path.resolve(CAPCHAIN_HOME)
  if (process.platform === 'win32') return path.resolve(LOCALAPPDATA || path.join(home, 'AppData', 'Local'), 'capchain')
  if (process.platform === 'darwin') return path.resolve(home, 'Library', 'Application Support', 'capchain')
  return path.resolve(XDG_STATE_HOME || path.join(home, '.local', 'state'), 'capchain')
}
