import { invalidInput } from '../../errors.js'
import { compose, globFromText, globToText, isGlob, pathMatcher, sampleOfGlob } from '../../glob.js'
import { LIMITS } from '../../limits.js'
import type { Kind } from './kind.js'

const DRIVE = /^[A-Za-z]:[\\/]/
const EMPTY_OR_DOT_SEGMENT = /\/\.{0,2}(?:\/|$)|\0/

const isAbsolute = (path: string): boolean => path === '/' || (path[0] === '/' && !EMPTY_OR_DOT_SEGMENT.test(path))

const isWithinLimits = (path: string): boolean =>
  path.length <= LIMITS.pathSegments ||
  (path.length <= LIMITS.pathCharacters && path.split('/').length - 1 <= LIMITS.pathSegments)

/** Absolute paths with forward slashes. A relative pattern must be made absolute before it goes into a link. */
export const file: Kind = {
  everything: '/**',

  patternOf(text) {
    const path = DRIVE.test(text) ? `/${text[0]?.toUpperCase()}${text.slice(1).replaceAll('\\', '/')}` : text
    const segments = path.split('/').filter((segment) => segment !== '' && segment !== '.')
    const glued = segments.find((segment) => segment !== '**' && segment.includes('**'))
    if (glued) {
      throw invalidInput(`"**" must be a whole part of the path, not "${glued}"`, 'Write it like src/**/*.ts.')
    }
    const relative = path[0] !== '/'
    const firstName = relative ? segments.findIndex((segment) => segment !== '..') : 0
    if (firstName >= 0 && segments.includes('..', firstName)) {
      throw invalidInput('".." may only start a relative path', 'Write the path without it.')
    }
    // "dir/" can only mean the folder with what is in it; as a deny, anything less would be a silent hole.
    if (path.endsWith('/') && (relative || segments.length > 0) && segments.at(-1) !== '**') segments.push('**')
    const tidy = compose(relative ? segments.join('/') || '.' : `/${segments.join('/')}`)
    // Without its "./", it would be read as the home folder, a drive, or a name without its space.
    if ((segments[0] === '~' && path[0] === '.') || DRIVE.test(tidy) || tidy !== tidy.trim()) {
      throw invalidInput(`"${text}" could be read as another path`, 'Write the whole path, or use * for a space.')
    }
    return globFromText(tidy)
  },

  textOf: globToText,
  isPattern: (pattern) => isAbsolute(pattern) && isGlob(pattern),
  isCanonical: (path) => isWithinLimits(path) && isAbsolute(path),
  matcher: pathMatcher,
  sample: (pattern) => sampleOfGlob(pattern.replace(/\/\*\*(?=\/|$)/g, '/*/*')),
}
