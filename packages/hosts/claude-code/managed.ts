const FOLDERS: Partial<Record<NodeJS.Platform, string>> = {
  darwin: '/Library/Application Support/ClaudeCode',
  win32: 'C:\\Program Files\\ClaudeCode',
}

/** Where an organisation's settings are. */
export const managedFolder = (): string => FOLDERS[process.platform] ?? '/etc/claude-code'
