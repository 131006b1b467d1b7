/** Where our hook goes, from the project's folder and from the user's home. */
export const LOCAL_SETTINGS = '.claude/settings.local.json'
export const USER_SETTINGS = '.claude/settings.json'
