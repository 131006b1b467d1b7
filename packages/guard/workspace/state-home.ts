import path from 'node:path'

export const userHome = (): string =>
  process.env[process.platform === 'win32' ? 'USERPROFILE' : 'HOME'] || process.getBuiltinModule('node:os').homedir()

/** `CAPCHAIN_HOME`, or else the user's state folder. If it is relative it must not be used: agents choose the working folder. */
export function stateHomeFor(home: string): string {
  const { CAPCHAIN_HOME, XDG_STATE_HOME, LOCALAPPDATA } = process.env
  if (CAPCHAIN_HOME) return CAPCHAIN_HOME
  if (process.platform === 'win32') return path.join(LOCALAPPDATA || path.join(home, 'AppData', 'Local'), 'capchain')
  if (process.platform === 'darwin') return path.join(home, 'Library', 'Application Support', 'capchain')
  return path.join(XDG_STATE_HOME?.startsWith('/') ? XDG_STATE_HOME : path.join(home, '.local', 'state'), 'capchain')
}
