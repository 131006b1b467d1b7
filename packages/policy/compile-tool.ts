import { invalidInput } from '../core/errors.js'
import { SCOPES, scopesIn } from '../core/rules/rule.js'
import { splitResource } from '../core/rules/rule-text.js'
import { likelyKind, plainNameOf, ruleOf } from './parse.js'
import type { AccessTemplate, Placeholder, Tool } from './policy.js'
import type { AccessData, ToolData } from './schema.js'
import type { Site } from './source.js'

const PLACEHOLDER = /\{([^{}]*)\}/

export function compileTool(name: string, data: ToolData, site: Site): Tool {
  if (name.includes('*')) site.error(`"${name}" is not one tool`, 'Name each tool in full, or by its bare name.')
  if (data.requires?.length === 0 && !data.accesses?.length && !data.sql) {
    site.at('requires').error(`"${name}" would need nothing at all`, 'Give it "accesses", or remove "requires".')
  }
  const accesses = site.each('accesses', data.accesses, templateOf)
  if (data.globs && !(accesses.length === 1 && accesses[0]?.tree)) {
    site.at('globs').error('"globs" goes with one access, to a whole folder', 'Write it like "read file:{path}/**".')
  }
  return {
    name,
    server: data.server,
    requires: data.requires
      ? site.each('requires', data.requires, (text) => plainNameOf(text, 'Name resources under "accesses".'))
      : undefined,
    accesses,
    globs: data.globs,
    sql: data.sql,
    sensitivity: data.sensitivity,
    relativeToCwd: data.relative_to === 'cwd',
  }
}

function templateOf(data: AccessData): AccessTemplate {
  if (typeof data === 'string') return parseTemplate(data)
  const values = SCOPES.flatMap((scope) => (data[scope] ?? []).map((value) => [value, scope] as const))
  if (values.length === 0) throw invalidInput(`No value of "${data.by}" has a scope`, 'Add one, like read: [get].')
  const scopes = values.map(([, scope]) => scope).join(',')
  return { ...parseTemplate(`${scopes} ${data.resource}`), by: { argument: data.by, values } }
}

function parseTemplate(text: string): AccessTemplate {
  const [head, typed] = splitResource(text.trim())
  const { scopes, kind } = ruleOf(head === '' ? text : `${head}:*`)
  const meant = likelyKind(kind)
  if (meant) throw invalidInput(`"${kind}:" is not a kind that rules use`, `Did you mean "${meant}:"?`)
  const tree = kind === 'file' && typed.endsWith('/**')
  const pieces = (tree ? typed.slice(0, -3) : typed).split(PLACEHOLDER)
  const parts = pieces.map((piece, at) => (at % 2 === 1 ? placeholderOf(piece) : piece)).filter((part) => part !== '')
  if (parts.length === 0 || parts.some((part) => typeof part === 'string' && /[{}]/.test(part))) {
    throw invalidInput(`Bad access "${text}"`, 'Write it like "write file:{path}".')
  }
  if (kind === 'file' && parts.some((part) => typeof part === 'string' && part.includes('*'))) {
    throw invalidInput(`"${text}" has a wildcard`, 'A path in an access may only end in /**, for a whole folder.')
  }
  return { scopes: scopesIn(scopes), kind, parts, tree }
}

function placeholderOf(text: string): Placeholder {
  const [, argument, optional, fallback] = /^([^\s?=]+)(?:(\?)|=(.+))?$/.exec(text) ?? []
  if (argument) return { argument, optional: optional !== undefined, fallback }
  throw invalidInput(`"{${text}}" does not name an argument`, 'Write {name}, {name?} or {name=default}.')
}
