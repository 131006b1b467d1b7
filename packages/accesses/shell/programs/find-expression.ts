// Works out which entries reach each action of a `find` expression. A test that is not followed may go either way.
import type { Entry } from '../../need.js'
import { wildcard } from '../../search/wildcard.js'
import { hasHole, isVague, mayBeSeveral } from '../model/holes.js'
import { factOf } from './find-facts.js'

export interface Action {
  readonly name: string
  readonly args: readonly string[]
}

/** Tells `reach` of each action that an entry may come to, and gives its truth if that is certain. */
type Test = (
  entry: Entry,
  path: string,
  reach: (action: Action, surely: boolean) => void,
  surely: boolean,
) => boolean | undefined

export interface Expression {
  readonly test: Test
  readonly actions: readonly Action[]
  /** Options such as `-maxdepth`, which hold wherever they stand. */
  readonly settings: ReadonlyMap<string, string>
}

const WITH_VALUE =
  /^-(?:[acmB](?:min|time|newer|since)|newer\w*|[ug]id|user|group|i?lname|i?regex|regextype|inum|links|perm|samefile|size|used|xtype|fstype|flags|context|m(?:ax|in)depth|printf|fprint0?|fls)$/
const WITHOUT_VALUE =
  /^-(?:empty|executable|readable|writable|nouser|nogroup|true|false|d|depth|daystart|follow|mount|xdev|noleaf|(?:no)?warn|(?:no)?ignore_readdir_race|print0?|ls|delete|prune|quit|hidden|sparse|unique|noerror|(?:no)?color)$/
const ACTIONS = /^-(?:f?print[0f]?|f?ls|delete|prune|exec(?:dir)?|ok(?:dir)?)$/
const TYPES = { file: /[fbcps]/, folder: /d/, link: /l/ }

class NotUnderstood extends Error {}

const combine =
  (left: Test, right: Test, decisive: boolean): Test =>
  (entry, path, reach, surely) => {
    const first = left(entry, path, reach, surely)
    if (first === decisive) return decisive
    const second = right(entry, path, reach, surely && first !== undefined)
    return second === decisive || first !== undefined ? second : undefined
  }

/** `settledPath` places a path that find prints, unless the line may change files first. */
export function parseExpression(
  words: readonly string[],
  followsLinks: boolean,
  settledPath: (word: string) => string | undefined,
): Expression | undefined {
  const actions: Action[] = []
  const settings = new Map<string, string>()
  const countsFromMidnight = words.includes('-daystart')
  let at = 0

  function value(): string {
    const word = words[at++]
    if (word === undefined || mayBeSeveral(word)) throw new NotUnderstood()
    return word
  }

  function commandWords(): string[] {
    let end = at
    while (end < words.length && words[end] !== ';' && !(words[end] === '+' && words[end - 1] === '{}')) end++
    const command = words.slice(at, end)
    // An unknown word could be the `;`, with more of the expression after it.
    const later = command.some(isVague) ? command.slice(command.findIndex(isVague) + 1) : []
    if (end === words.length || later.some((word) => ACTIONS.test(word) || isVague(word))) throw new NotUnderstood()
    at = end + 1
    return command
  }

  function primary(name: string): Test {
    if (/^-i?(?:name|path|wholename)$/.test(name)) {
      const pattern = value()
      const matches = hasHole(pattern) ? () => undefined : wildcard(pattern, name.startsWith('-i'))
      return (entry, path) => {
        const text = /^-i?name$/.test(name) ? entry.name : path
        return hasHole(text) ? undefined : matches(text)
      }
    }
    if (name === '-type') {
      const letters = value()
      return ({ type }) =>
        hasHole(letters) || (type === 'link' && followsLinks) || (type === 'file' && /[bcps]/.test(letters))
          ? undefined
          : TYPES[type].test(letters)
    }
    const runs = /^-(?:exec|ok)(?:dir)?$/.test(name)
    if (!runs && name !== '-fprintf' && !WITH_VALUE.test(name) && !WITHOUT_VALUE.test(name)) throw new NotUnderstood()
    const args = runs
      ? commandWords()
      : name === '-fprintf'
        ? [value(), value()]
        : WITH_VALUE.test(name)
          ? [value()]
          : []
    settings.set(name, args[0] ?? '')
    const fact = countsFromMidnight
      ? undefined
      : factOf(name, args[0] ?? '', name === '-newer' ? settledPath(args[0] ?? '') : undefined)
    if (fact) return (_, path) => fact(settledPath(path) ?? '')
    if (!ACTIONS.test(name)) return () => (/depth$|^-true$/.test(name) ? true : undefined)
    const action = { name, args }
    actions.push(action)
    return (_, __, reach, surely) => {
      reach(action, surely)
      return runs || name === '-delete' ? undefined : true
    }
  }

  function unary(): Test {
    const word = value()
    if (word === '!' || word === '-not') {
      const inner = unary()
      return (...args) => {
        const truth = inner(...args)
        return truth === undefined ? undefined : !truth
      }
    }
    if (word !== '(') return primary(word)
    const inner = alternatives()
    if (value() !== ')') throw new NotUnderstood()
    return inner
  }

  function conjunction(): Test {
    let test = unary()
    while (at < words.length && !/^(?:\)|-o|-or)$/.test(words[at] as string)) {
      if (/^-a(?:nd)?$/.test(words[at] as string)) at++
      test = combine(test, unary(), false)
    }
    return test
  }

  function alternatives(): Test {
    let test = conjunction()
    while (/^-or?$/.test(words[at] ?? '')) {
      at++
      test = combine(test, conjunction(), true)
    }
    return test
  }

  try {
    const given: Test = words.length > 0 ? alternatives() : () => true
    if (at < words.length) return undefined
    const test = actions.every(({ name }) => name === '-prune') ? combine(given, primary('-print'), false) : given
    return { test, actions, settings }
  } catch (error) {
    if (error instanceof NotUnderstood) return undefined
    throw error
  }
}
