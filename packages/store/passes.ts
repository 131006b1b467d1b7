export const PASS_TABLES = ''
