import { invalidInput } from '../../errors.js'
import { compose, globFromText, globToText, isGlob, type Matcher, nameMatcher, sampleOfGlob } from '../../glob.js'
import type { Kind } from './kind.js'

/** One word that is not known before the command runs, and is no flag. */
export const SOME_WORD = Symbol('<word>')
/** Any number of unknown words, flags included. */
export const ANY_WORDS = Symbol('<any>')
export type CommandWord = string | typeof SOME_WORD | typeof ANY_WORDS

const BARE = /^[^\0- "<]+$/
/** Nearly every pattern is like this, and a hook reads a hundred of them for each call. */
const PLAIN_WORDS = /^[\w./-]+\*?(?: [\w./-]+\*?)*$/
const SPELLED = /"[^"\\]*(?:\\.[^"\\]*)*"|[^ ]+/g

/**
 * Writes a command as the name of a `cmd:` resource: its words with single spaces between, as JSON strings where they
 * are not plain.
 *
 * @example
 * ```js
 * assert.equal(spellCommand(['git', 'commit', '-m', 'a fix']), 'git commit -m "a fix"')
 * ```
 */
export const spellCommand = (words: readonly CommandWord[]): string =>
  words
    .map((word) => (typeof word === 'symbol' ? word.description : BARE.test(word) ? word : JSON.stringify(word)))
    .join(' ')

function readWord(spelled: string): CommandWord {
  if (spelled === SOME_WORD.description) return SOME_WORD
  if (spelled === ANY_WORDS.description) return ANY_WORDS
  return spelled[0] === '"' ? JSON.parse(spelled) : spelled
}

const wordsOf = (name: string): CommandWord[] => (name.match(SPELLED) ?? []).map(readWord)
const isText = (word: CommandWord | undefined): word is string => typeof word === 'string'
const isFlag = (word: CommandWord | undefined): word is `-${string}` => isText(word) && /^-./s.test(word)

function isCanonical(name: string): boolean {
  try {
    return name !== '' && spellCommand(wordsOf(name)) === name
  } catch {
    return false
  }
}

/** Normalises word by word. On the whole text, a combining mark could merge with the `n` of `\n`, or with a quoted `<`. */
function composeWords(name: string): string {
  const composed = compose(name)
  if (composed === name || !isCanonical(name)) return composed
  return spellCommand(wordsOf(name).map((word) => (isText(word) ? compose(word) : word)))
}

/** Whole leading words. A wildcard never stands for an unknown word, nor for a way out of a folder. */
function narrowMatcher(pattern: readonly string[]): Matcher {
  const tests = pattern.map((glob) => {
    const matches = nameMatcher(glob)
    if (glob === '*') return (word?: CommandWord) => word !== undefined && word !== ANY_WORDS
    const climbs = (word: string) => word.split(/[/\\]/).includes('..')
    return (word?: CommandWord) => isText(word) && matches(word) && (word === globToText(glob) || !climbs(word))
  })
  return (name) => {
    const { words } = parsed(name)
    return tests.every((test, at) => test(words[at]))
  }
}

/** `--method=PUT` is `--method PUT`. */
const splitValues = <Word extends CommandWord>(words: readonly Word[]): (Word | string)[] =>
  words.flatMap<Word | string>((word) => (isText(word) && /^(--[^=]+)=(.*)$/s.exec(word)?.slice(1)) || [word])

let latest: { name: string; words: CommandWord[]; args: CommandWord[] } | undefined

/** Every pattern is asked about the same name in a row, so it is taken apart once. */
function parsed(name: string): NonNullable<typeof latest> {
  if (latest?.name !== name) {
    const words = wordsOf(name)
    latest = { name, words, args: splitValues(words.slice(1)) }
  }
  return latest
}

/** Whether a word of a deny stands anywhere among the arguments: whole, cut short, or spread over clusters. */
function anywhere(glob: string): (args: readonly CommandWord[]) => boolean {
  const matches = nameMatcher(glob)
  if (!isFlag(glob)) return (args) => args.some((word) => !isText(word) || matches(word))
  const letters = /^-[A-Za-z0-9]{1,3}$/.test(glob) ? [...glob.slice(1)] : undefined
  return (args) => {
    const flags = args.filter(isFlag)
    if (
      args.includes(ANY_WORDS) ||
      flags.some((flag) => matches(flag) || (/^--./.test(flag) && glob.startsWith(flag)))
    ) {
      return true
    }
    const clustered = flags.map((flag) => /^-[A-Za-z0-9]*/.exec(flag)?.[0]).join('')
    return letters?.every((letter) => clustered.includes(letter)) ?? false
  }
}

/** Whether the arguments may begin with these words, once flags and what may be their values are passed over. */
function mayLead(tests: readonly Matcher[], args: readonly CommandWord[]): boolean {
  let reached = new Set([0])
  for (const [at, word] of args.entries()) {
    if (reached.has(tests.length) || reached.size === 0) break
    if (word === ANY_WORDS) return true
    if (isFlag(word)) continue
    const advanced = [...reached].filter((count) => !isText(word) || tests[count]?.(word)).map((count) => count + 1)
    reached = new Set(isFlag(args[at - 1]) || (isText(word) && word[0] === '+') ? [...reached, ...advanced] : advanced)
  }
  return reached.has(tests.length)
}

/** Without its folder, its Windows extension or its case. */
export const programName = (word: string): string => word.toLowerCase().replace(/^.*[/\\]|\.(?:exe|cmd|bat)$/gs, '')

/** Covers all that the narrow reading does, and other ways to say the same. */
function broadMatcher(pattern: readonly string[]): Matcher {
  const [program = '', ...rest] = pattern
  const allows = narrowMatcher(pattern)
  const isProgram = nameMatcher(program.replace(/^\.\//, ''))
  const isNamed = nameMatcher(program.replace(/^.*\/(?!.*\*)/s, '').toLowerCase())
  const globs = splitValues(rest)
  const firstFlag = globs.some(isFlag) ? globs.findIndex(isFlag) : globs.length
  const leading = globs.slice(0, firstFlag).map(nameMatcher)
  const others = globs.slice(firstFlag).map(anywhere)
  return (name) => {
    const { words, args } = parsed(name)
    const first = words[0]
    if (first === ANY_WORDS) return true
    const isOther = isText(first) && !isProgram(first.replace(/^\.\//, '')) && !isNamed(programName(first))
    return (!isOther && mayLead(leading, args) && others.every((test) => test(args))) || allows(name)
  }
}

/** A command's words. docs/shell.md has the exact rules. */
export const cmd: Kind = {
  everything: '*',

  patternOf(text) {
    const typed = text.match(/(?:"[^"]*"|'[^']*'|[^\s"'])+|["']/g) ?? []
    if (typed.some((word) => word === '"' || word === "'")) throw invalidInput('a quote is not closed')
    const operator = typed.find((word) => /^(?:&&?|\|\|?|;|>>?|<)$/.test(word))
    if (operator) throw invalidInput(`"${operator}" is not part of a command`, 'Write one rule for each command.')
    const words = typed.map((word) => globFromText(word.replace(/"([^"]*)"|'([^']*)'/g, '$1$2')).replace(/\*+/g, '*'))
    // Further words are always allowed, so a last `*` says nothing.
    while (words.length > 1 && words.at(-1) === '*') words.pop()
    return spellCommand(words)
  },

  textOf: (pattern) =>
    (wordsOf(pattern) as string[])
      .map(globToText)
      .map((word) => (/^[^\s"'&|;<>]+$/.test(word) ? word : `"${word.replaceAll('"', `"'"'"`)}"`))
      .join(' '),
  isPattern: (pattern) =>
    PLAIN_WORDS.test(pattern) ||
    (isCanonical(pattern) && wordsOf(pattern).every((word) => isText(word) && isGlob(word))),
  isCanonical,
  compose: composeWords,

  matcher(pattern, reading) {
    if (pattern === '*') return () => true
    return (reading === 'narrow' ? narrowMatcher : broadMatcher)(wordsOf(pattern) as string[])
  },

  sample: (pattern) => spellCommand((wordsOf(pattern) as string[]).map(sampleOfGlob)),
}
