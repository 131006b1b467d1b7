export const REQUEST_TABLES = ''
