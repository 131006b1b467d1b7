import { z } from 'zod'
import { parseDuration } from '../core/duration.js'
import { CapchainError, invalidInput } from '../core/errors.js'
import { LIMITS } from '../core/limits.js'
import { type Context, joinContexts, rightsOfClaims } from '../core/rules/claim.js'
import { kindOf } from '../core/rules/kinds/index.js'
import { type Rule, SCOPE_BITS, scopesIn } from '../core/rules/rule.js'
import { denyOf, onlyOf } from './meant-rule.js'
import { possibleKind } from './parse.js'
import type { TaskBlock } from './policy.js'
import { duration, keys, list, named, type RuleData, rule, value } from './shapes.js'
import { type Problem, Site } from './source.js'

const MOST_CHARACTERS = 65_536
const MOST_PROMPT_LINES = 1_000_000
const EXAMPLE =
  'End the prompt with one block, such as these three lines: ```capchain, then only: ["write file:src/cart/**"], then ```'

const OPENING = /^([ \t]*)(`{3,}|~{3,})[ \t]*capchain[ \t]*$/i
/** What was surely meant as a block. Read as prose, it would leave the sub-agent with its whole role. */
const NEAR_MISSES = [
  /(?:```|~~~)[ \t{.]{0,8}(?:(?:ya?ml|json)[ \t:,.-]{1,8})?capchain/i,
  /(?:`|'''|""")capchain[ \t]*$/im,
  /\bcapchain["'`>\]*]{0,3}:?[\s{"'`]{1,40}(?:only|deny|ttl|task|context|max_uses)["']?:/i,
]

const shape = keys({
  only: z.array(rule).min(1, 'name at least one rule; to take a kind away, use "deny"').optional(),
  deny: list(rule),
  ttl: duration.optional(),
  task: z.union([z.string().min(1).max(LIMITS.labelCharacters), z.int()], { error: 'write a name' }).optional(),
  context: z.union([named(value), z.array(z.string()), z.string()], { error: 'write a map' }).optional(),
  max_uses: z.int().min(1).optional(),
})

const bad = (message: string, hint?: string): CapchainError =>
  new CapchainError('bad_task_block', `The prompt's capchain block ${message}`, hint ? `${hint} ${EXAMPLE}` : EXAMPLE)

/** The further tools that stay, when `only` lists these. */
type KeptTools = (listed: readonly string[]) => readonly string[]

/** The narrowing that a prompt asks for, if it has a block. Throws `bad_task_block` rather than ignore a bad one. */
export function parseTaskBlock(prompt: string, keptTools: KeptTools = () => []): TaskBlock | undefined {
  const text = blockIn(prompt)
  if (text === undefined) return undefined
  if (text.length > MOST_CHARACTERS) throw bad(`is over ${MOST_CHARACTERS} characters`)
  const problems: Problem[] = []
  const { site, data } = Site.open({ name: 'block', text }, problems)
  if (data === null) throw bad('is empty')
  const checked = data === undefined ? undefined : site.check(shape, data)
  const block = checked && compile(checked, site, keptTools)
  const [problem] = problems
  if (problem) throw bad(`is wrong at its line ${problem.line}: ${problem.message}`, problem.suggestion)
  return block
}

function blockIn(prompt: string): string | undefined {
  const lines = prompt.split(/\r\n?|\n/, MOST_PROMPT_LINES + 1)
  if (lines.length > MOST_PROMPT_LINES) throw bad(`cannot be looked for in over ${MOST_PROMPT_LINES} lines`)
  const start = lines.findIndex((line) => OPENING.test(line))
  const [, indent = '', fence = ''] = OPENING.exec(lines[start] ?? '') ?? []
  const end = lines.findIndex((line, at) => at > start && line.trim().startsWith(fence) && /^[`~]+$/.test(line.trim()))
  if (start >= 0 && end < 0) throw bad('is not closed')
  const prose = (start < 0 ? lines : lines.toSpliced(start, end - start + 1)).join('\n')
  if (NEAR_MISSES.some((pattern) => pattern.test(prose))) {
    throw bad(start < 0 ? 'is not fenced as it must be' : 'appears twice')
  }
  if (start < 0) return undefined
  const unindented = (line: string): string => (line.startsWith(indent) ? line.slice(indent.length) : line)
  return lines
    .slice(start + 1, end)
    .map(unindented)
    .join('\n')
}

function compile(data: z.infer<typeof shape>, site: Site, keptTools: KeptTools): TaskBlock {
  const { ttl, task, context } = data
  return {
    deny: [
      ...deniesFor(site.each('only', data.only, onlyRule), keptTools),
      ...site.each('deny', data.deny, (item) => ofKnownKind(denyOf(item))),
    ],
    ttl: ttl === undefined ? undefined : site.at('ttl').attempt(() => parseDuration(ttl)),
    task: task?.toString(),
    context: context === undefined ? undefined : site.at('context').attempt(() => contextOf(context)),
    maxUses: data.max_uses,
  }
}

function contextOf(data: ReadonlyMap<string, unknown> | string[] | string): Context {
  if (typeof data === 'string') return contextOf([data])
  if (Array.isArray(data)) return rightsOfClaims(data.map((pair) => pair.replace(/^(?:context:)?/, 'context:'))).context
  return joinContexts(...[...data].map(([key, text]) => ({ [key]: String(text) })))
}

function ofKnownKind(rule: Rule): Rule {
  const meant = possibleKind(rule.kind)
  if (meant) throw invalidInput(`"${rule.kind}:" is not a kind of resource`, `Did you mean "${meant}:"?`)
  return rule
}

function onlyRule(data: RuleData): Rule {
  const parsed = ofKnownKind(onlyOf(data))
  if (parsed.where) throw invalidInput('"only" cannot limit arguments', 'Put the calls to refuse under "deny".')
  return parsed
}

/** For each scope and kind that is named: everything is denied, except what is named. */
function deniesFor(only: readonly Rule[], keptTools: KeptTools): Rule[] {
  const denies = new Map<string, Rule & { except: string[] }>()
  for (const { scopes, kind, patterns } of only) {
    for (const scope of scopesIn(scopes)) {
      const blank = { scopes: SCOPE_BITS[scope], kind, patterns: [kindOf(kind).everything], except: [] }
      const deny = denies.get(`${scope} ${kind}`) ?? blank
      denies.set(`${scope} ${kind}`, { ...deny, except: [...deny.except, ...patterns] })
    }
  }
  const tools = denies.get('execute tool')
  tools?.except.push(...keptTools(tools.except))
  const carvedOut = only.flatMap(({ scopes, kind, except }) => (except ? { scopes, kind, patterns: except } : []))
  const keepsScratch = denies.get('write file')?.except.every((pattern) => !pattern.startsWith('/'))
  return [...[...denies.values()].flatMap((deny) => (keepsScratch ? sparingScratch(deny) : deny)), ...carvedOut]
}

const SCRATCH = ['/tmp/**', '/var/folders/**']

/** A task that writes in one folder still needs temporary files. The project or the home folder may be among them. */
function sparingScratch(deny: Rule): Rule[] {
  if (deny.kind !== 'file') return [deny]
  return [
    { ...deny, patterns: ['**', '~/**'] },
    { ...deny, except: [...(deny.except ?? []), ...SCRATCH] },
  ]
}
