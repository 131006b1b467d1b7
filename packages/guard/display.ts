// What puts the guard's answers into words. It does no I/O, so the console's page can use it too.
export { type Limit, type UsableRights, usableRights } from './report/usable-rights.js'
export { type Item, type Section, sectionsOf, sharedSection, totalsOf } from './report/wording.js'
export { printable } from './workspace/printable.js'
