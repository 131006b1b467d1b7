// Both fold at least as much as any disk or parser does. That suits a deny, and never an allow.

/** Through both cases, so that `ſ`, `ẞ` and the kelvin sign fold as disks fold them, and `ς` wherever it stands. */
export const foldFileName = (name: string): string =>
  /[^ -~]/.test(name) ? name.toLowerCase().toUpperCase().toLowerCase().replaceAll('ς', 'σ') : name.toLowerCase()

/** For parsers that match JSON keys in any case, as Go's does. Those that fold letter by letter read `İ` as `i`. */
export const foldJsonKey = (key: string): string => foldFileName(key).replaceAll('i\u0307', 'i')
