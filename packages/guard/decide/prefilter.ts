// A quick test, by name alone, for the entries of a tree that the full check might refuse. It may only err towards yes.

import type { FileNames } from '../../accesses/files/file-names.js'
import { fileName } from '../../accesses/files/real-path.js'
import type { TreeNeed } from '../../accesses/need.js'
import type { Folder } from '../../accesses/search/walk.js'
import { compose, literalsOf, type Matcher, nameMatcher, pathMatcher, UNNAMED } from '../../core/glob.js'
import { distinct } from '../../core/lists.js'
import { foldFileName } from '../../core/rules/case-folding.js'
import type { LinkRule } from '../../core/rules/link-rule.js'
import type { Scope } from '../../core/rules/rule.js'
import { type CanonicalAccess, canonicalAccess } from '../../core/rules/target.js'
import { deniesOn, type Principal } from '../authorize/principal.js'
import type { NeedResolver } from './resolve.js'

/** A pattern whose matches may be refused. */
interface DenyPattern {
  /** Its literal start. */
  readonly head: string
  readonly matchesName: Matcher
  readonly matches: Matcher
  /** Whether it is harmless in a whole folder, as the deny behind `only` is in the folders that it names. */
  readonly spares: Matcher
}

const fold = (text: string): string => foldFileName(compose(text))

function denyPattern(given: string, exceptions: readonly string[]): DenyPattern {
  const pattern = fold(given)
  const spared = exceptions.filter((exception) => exception.endsWith('/**')).map(pathMatcher)
  return {
    head: literalsOf(pattern)[0] as string,
    matchesName: nameMatcher(pattern.slice(pattern.lastIndexOf('/') + 1)),
    matches: pathMatcher(pattern),
    spares: (folder) => spared.some((matches) => matches(folder)),
  }
}

/** Only a `**` grants both a name that nobody spelled out and one far below it. */
const probesIn = ({ real, equivalents }: FileNames, scope: Scope): CanonicalAccess[] =>
  [1, 64].map((depth) => {
    const below = (folder: string) => `file:${folder.replace(/\/$/, '')}${`/${UNNAMED}`.repeat(depth)}`
    return canonicalAccess({ scope, resource: below(real), equivalents: equivalents.map(below) })
  })

const isWhollyGranted = (probes: readonly CanonicalAccess[], { tokens }: Principal): boolean =>
  tokens.some(({ rights }) => probes.every((probe) => rights.evaluate(probe).code === 'allowed'))

/** The allow rules whose limits may bite. None of a link's can, where another of its rules gives the whole tree outright. */
function limitedAllows(probes: readonly CanonicalAccess[], { tokens }: Principal): LinkRule[] {
  const givesAll = (rule: LinkRule): boolean =>
    !rule.except && !rule.where && probes.every((probe) => rule.allows(probe) >= 0)
  return tokens
    .flatMap(({ rights }) => rights.chain.links.filter(({ allow }) => rights.hasRevokedClaims || !allow.some(givesAll)))
    .flatMap(({ allow }) => allow.filter((rule) => probes.some((probe) => rule.concerns(probe))))
}

export function prefilterFor(
  root: FileNames,
  { scope, denyOnly, from }: TreeNeed,
  { principal, names }: NeedResolver,
): (folder: Folder, name: string) => boolean {
  const denies = deniesOn(principal, scope, 'file')
  const probes = probesIn(root, scope)
  const allows = denyOnly ? [] : limitedAllows(probes, principal)
  if (allows.some(({ where }) => where) || denies.some(({ kind }) => kind === '*')) return () => true
  if (!denyOnly && !isWhollyGranted(probes, principal)) return () => true

  const patterns = [
    ...denies.flatMap(({ patterns, except = [] }) => patterns.map((pattern) => [pattern, except] as const)),
    ...allows.flatMap(({ except = [] }) => except.map((pattern) => [pattern, []] as const)),
  ]
  // Each link of a chain repeats the policy's denies.
  const denyPatterns = distinct(patterns).map((each) => denyPattern(...each))
  const under = (base: string, { prefix }: Folder) => `${base.replace(/\/$/, '')}/${fileName(prefix)}`

  function testFor(folder: Folder): Matcher {
    const real = from === undefined ? `${fileName(folder.real).replace(/\/$/, '')}/` : under(root.real, folder)
    // A link has led out of the tree.
    if (real !== under(root.real, folder)) return () => true
    const direct = [real, ...root.aliases.map((alias) => under(alias, folder))]
    const spellings = [...direct, ...direct.flatMap((each) => names.inWorkspace(each)?.replace(/\/?$/, '/') ?? [])].map(
      fold,
    )
    const own = [real, ...root.equivalents.map((each) => under(each, folder))]
    const near = denyPatterns.filter(
      ({ head, spares }) =>
        spellings.some((each) => each.startsWith(head) || head.startsWith(each)) && !own.some(spares),
    )
    return (given) => {
      const name = fold(given)
      return near.some(
        ({ matchesName, matches }) => matchesName(name) && spellings.some((each) => matches(each + name)),
      )
    }
  }

  let current: { folder: Folder; test: Matcher } | undefined
  return (folder, name) => {
    if (current?.folder !== folder) current = { folder, test: testFor(folder) }
    return current.test(name)
  }
}
