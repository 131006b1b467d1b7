// A value that only running the line would give is a "hole": one Unicode noncharacter inside an ordinary string.
// So partly known words can be joined, stored and compared like any others.

/** Any text, within one word. */
export const TEXT = '\uFDD0'
/** Any number of words. */
export const WORDS = '\uFDD1'
/** Digits. */
export const NUMBER = '\uFDD2'
/** Text without spaces that does not start with a dash, such as a commit or a branch. */
export const NAME = '\uFDD3'

const FIRST_LISTING = 0xfdd4
const LAST_LISTING = 0xfdef
const HOLES = /[\uFDD0-\uFDEF]/g

export const hasHole = (text: string): boolean => text.search(HOLES) >= 0
export const fillHoles = (text: string, filler: string): string => text.replace(HOLES, filler)
/** Text from outside must not pass for a hole that promises something. */
export const untrusted = (text: string): string => fillHoles(text, TEXT)
/** The text up to the first hole. */
export const knownStart = (text: string): string => (hasHole(text) ? text.slice(0, text.search(HOLES)) : text)
/** Whether more than digits is missing. */
export const isVague = (text: string): boolean => hasHole(text.replaceAll(NUMBER, ''))

/** Stands for the paths that a search such as `find` prints. */
export const listingHole = (index: number): string =>
  FIRST_LISTING + index <= LAST_LISTING ? String.fromCharCode(FIRST_LISTING + index) : TEXT
export const listingIndex = (word: string): number | undefined =>
  word.length === 1 && hasHole(word) && word.charCodeAt(0) >= FIRST_LISTING
    ? word.charCodeAt(0) - FIRST_LISTING
    : undefined

export const mayBeFlag = (word: string): boolean =>
  word.includes(WORDS) || word.startsWith(TEXT) || (word.startsWith('-') && isVague(word.split('=')[0] as string))
export const mayBeSeveral = (word: string): boolean => word.includes(WORDS) || listingIndex(word) !== undefined
