import path from 'node:path'
import { UNNAMED } from '../../core/glob.js'
import { foldJsonKey } from '../../core/rules/case-folding.js'
import { kindOf } from '../../core/rules/kinds/index.js'
import type { Scope } from '../../core/rules/rule.js'
import type { AccessTemplate, Placeholder, Tool } from '../../policy/policy.js'
import { withEquivalentNames } from '../files/real-path.js'
import type { Need, PathNeed, Place, TreeNeed, UnknownNeed } from '../need.js'
import { absolutePath } from '../place.js'
import { urlNeeds } from '../url.js'

interface Call {
  readonly input: Readonly<Record<string, unknown>>
  readonly place: Place
  /** Whether the tool reads relative paths from `place`. An MCP server has folders of its own. */
  readonly knowsFolder: boolean
}

const MOST_NAMES = 10_000

/** The accesses that a tool's entry in the policy spells from the call's arguments. */
export async function argumentNeeds({ accesses, globs, sql }: Tool, call: Call): Promise<Need[]> {
  const found = await Promise.all([
    ...accesses.map((template) => templateNeeds(template, call)),
    sql ? queryNeeds(sql, call) : [],
  ])
  const selection =
    globs && (await import('./glob-arguments.js')).selectionOf(globs, (argument) => valuesAt(call.input, argument))
  return found.flat().map((need) => {
    if (need.need === 'tree' && selection) return { ...need, selection }
    // A rule on a table or a namespace may limit the call's arguments too.
    return need.need === 'resource' ? { ...need, attributes: { ...call.input, ...need.attributes } } : need
  })
}

async function queryNeeds({ argument, dialect }: NonNullable<Tool['sql']>, { input }: Call): Promise<Need[]> {
  const queries = valuesAt(input, argument)
  if (queries.length === 0 || !queries.every((query) => typeof query === 'string')) {
    return (['read', 'write', 'admin'] as const).map((scope) => unreadable(scope, 'table', [argument]))
  }
  const { sqlNeeds } = await import('../sql/index.js')
  return (await Promise.all(queries.map((query) => sqlNeeds(query, dialect)))).flat()
}

async function templateNeeds(template: AccessTemplate, call: Call): Promise<Need[]> {
  const { kind, parts, by } = template
  if (by && Object.keys(call.input).length === 0) return [anyUseOf(template)]
  const scopes = scopesOf(template, call)
  const names = namesOf(parts, call)
  const argumentNames = parts.flatMap((part) => (typeof part === 'string' ? [] : part.argument))
  if (!names) return scopes.map((scope) => unreadable(scope, kind, argumentNames))
  const needs = names.flatMap((name) => scopes.map((scope) => needsOf(scope, name, template, call)))
  return (await Promise.all(needs)).flat()
}

/** With no arguments the question is whether the agent may use the tool at all: one scope on everything will do. */
function anyUseOf({ scopes, kind }: AccessTemplate): Need {
  const { everything, isCanonical } = kindOf(kind)
  const options = scopes.map(
    (scope): Need =>
      kind !== 'file' && isCanonical(everything)
        ? { need: 'resource', scope, resource: `${kind}:${everything}` }
        : unreadable(scope, kind, []),
  )
  return { need: 'either', options: options as [Need, ...Need[]] }
}

/** An action that the policy does not list may do anything that the listed ones do. */
function scopesOf({ scopes, by }: AccessTemplate, { input }: Call): readonly Scope[] {
  if (!by) return scopes
  const picked = valuesAt(input, by.argument).flatMap((action) => {
    const listed = by.values.filter(([value]) => value === action).map(([, scope]) => scope)
    return listed.length > 0 ? listed : scopes
  })
  return picked.length > 0 ? [...new Set(picked)] : scopes
}

/** One name for each item of a list argument. `undefined` if an argument is missing or is not text. */
function namesOf(parts: AccessTemplate['parts'], { input }: Call): string[] | undefined {
  let names = ['']
  for (const part of parts) {
    const texts = typeof part === 'string' ? [part] : textsOf(part, input)
    if (!texts || names.length * texts.length > MOST_NAMES) return undefined
    names = names.flatMap((name) => texts.map((text) => name + text))
  }
  return names
}

function textsOf({ argument, optional, fallback }: Placeholder, input: Call['input']): string[] | undefined {
  const texts: string[] = []
  for (const given of valuesAt(input, argument)) {
    const isAbsent = given === undefined || given === null
    if (isAbsent && optional) continue
    const value = isAbsent || given === '' ? fallback : given
    if (typeof value !== 'string' && typeof value !== 'number') return undefined
    texts.push(String(value))
  }
  return texts
}

/** Follows a name such as `edits.path` through objects and lists. */
function valuesAt(input: Call['input'], argument: string): unknown[] {
  const keys = Object.hasOwn(input, argument) ? [argument] : argument.split('.')
  const step = (value: unknown, key: string): unknown => {
    if (value === undefined || value === null) return undefined
    // Something that has no keys is not absent: it is unreadable.
    if (typeof value !== 'object' || Array.isArray(value)) return false
    // Some servers, such as those in Go, match keys in any case.
    if (Object.keys(value).some((other) => other !== key && foldJsonKey(other) === foldJsonKey(key))) return false
    return Object.hasOwn(value, key) ? (value as Call['input'])[key] : undefined
  }
  return keys.reduce<unknown[]>((values, key) => values.flatMap((value) => step(value, key)), [input])
}

async function needsOf(scope: Scope, name: string, { kind, tree }: AccessTemplate, call: Call): Promise<Need[]> {
  if (kind === 'url') return urlNeeds(name, scope)
  if (kind === 'file') return fileNeeds(scope, name, tree, call)
  if (kind === 'cmd') return commandNeeds(name, call)
  const resource = `${kind}:${name.normalize()}`
  return [kindOf(kind).isCanonical(name) ? { need: 'resource', scope, resource } : unreadable(scope, kind, [])]
}

async function commandNeeds(line: string, { place, knowsFolder }: Call): Promise<Need[]> {
  const { shellNeeds } = await import('../shell/index.js')
  const needs = shellNeeds(line, place)
  if (knowsFolder) return needs
  // A path that changes with the folder is relative.
  const here = new Set(needs.filter(isOnDisk).map((need) => need.path))
  const elsewhere = shellNeeds(line, { ...place, cwd: path.join(place.cwd, UNNAMED) }).filter(isOnDisk)
  return [...needs, ...elsewhere.filter((need) => !here.has(need.path)).map((need) => relativePath(need.scope))]
}

const isOnDisk = (need: Need): need is PathNeed | TreeNeed => need.need === 'path' || need.need === 'tree'

function relativePath(scope: Scope): UnknownNeed {
  const what = 'which file a relative path means to this MCP server'
  return { need: 'unknown', scope, kind: 'file', what, advice: 'Give an absolute path.' }
}

function fileNeeds(scope: Scope, name: string, tree: boolean, { place, knowsFolder }: Call): Need[] {
  const need: PathNeed | TreeNeed = { need: tree ? 'tree' : 'path', scope, path: absolutePath(name, place) }
  // Many tools remove `..` from the text before the disk sees it, which leads elsewhere after a symlink.
  const tidied = path.resolve(need.path)
  // The reference filesystem server takes a missing name for its Unicode equivalent, which may be a symlink.
  const respelled = withEquivalentNames(tidied)
  const others = [...(name.includes('..') ? [tidied] : []), ...(respelled === tidied ? [] : [respelled])]
  const readings = [...new Set([need.path, ...others])].map((reading) => ({ ...need, path: reading }))
  if (knowsFolder || path.isAbsolute(name) || /^~(?:[/\\]|$)/.test(name)) return readings
  return [{ ...need, denyOnly: true }, relativePath(scope)]
}

function unreadable(scope: Scope, kind: string, argumentNames: readonly string[]): UnknownNeed {
  const which = argumentNames.map((name) => `"${name}"`).join(' and ') || 'its arguments'
  return { need: 'unknown', scope, kind, what: `which ${kind}: the call is about`, advice: `Give ${which} as text.` }
}
