// A rule that takes rights away fails open if it matches nothing. So it is read as its writer meant it, or refused.

import { invalidInput } from '../core/errors.js'
import { LIMITS } from '../core/limits.js'
import { type Rule, SCOPE_BITS } from '../core/rules/rule.js'
import { parseResource, splitResource } from '../core/rules/rule-text.js'
import { likelyRule, ruleOf } from './parse.js'
import type { RuleData } from './shapes.js'
import { slipIn } from './slips.js'

type Reader = (kind: string, name: string) => string[]

/** A deny. Its exceptions give rights back, so they mean just what they say. */
export function denyOf(data: RuleData): Rule {
  const rule = likelyRule(read(data, withContents))
  if (['cmd', 'tool', 'agents'].includes(rule.kind) && (rule.scopes & SCOPE_BITS.execute) === 0) {
    throw invalidInput(`Only "execute" is ever asked of a ${rule.kind}: resource`, 'Write "execute" as its scope.')
  }
  return rule
}

/** An allow. It means just what it says, but its exceptions take rights away. */
export const allowOf = (data: RuleData): Rule => withMeantExceptions(ruleOf(data), data)

/** A rule of a task's `only`. It gives no more than the role has, so a folder can stand for what is in it. */
export const onlyOf = (data: RuleData): Rule =>
  withMeantExceptions(
    likelyRule(read(data, (kind, name) => (/\*[^/]*$/.test(name) ? [name] : withContents(kind, name)))),
    data,
  )

function read(data: RuleData, reader: Reader): Rule {
  const { rule: text, ...rest } = typeof data === 'string' ? { rule: data } : data
  const [, scopes, resource] = /^([^:]*\s)(\S+:.*)$/s.exec(text.trim()) ?? []
  if (resource === undefined) return ruleOf(data)
  const rules = resourcesMeantBy(resource, reader).map((each) => ruleOf({ ...rest, rule: scopes + each }))
  return { ...(rules[0] as Rule), patterns: [...new Set(rules.flatMap(({ patterns }) => patterns))] }
}

function withMeantExceptions(rule: Rule, data: RuleData): Rule {
  if (typeof data === 'string' || !data.except?.length) return rule
  const resources = data.except.flatMap((resource) => resourcesMeantBy(resource, withContents))
  return { ...rule, except: [...new Set(resources.map((resource) => parseResource(resource).pattern))] }
}

function resourcesMeantBy(resource: string, reader: Reader): string[] {
  const [kind, written] = splitResource(resource)
  if (written.length > LIMITS.patternCharacters) return [resource]
  const names = kind === 'cmd' && /["']/.test(written) ? [written] : withoutBraces(written)
  return names.flatMap((name) => {
    const slip = slipIn(kind, name)
    if (slip) throw slip
    return reader(kind, name).map((each) => `${kind}:${each}`)
  })
}

const BRACES = /\{([^{}]*,[^{}]*)\}/

/** `*.{pem,key}` is `*.pem` and `*.key`. */
function withoutBraces(written: string): string[] {
  let names = [written]
  while (names.some((name) => BRACES.test(name))) {
    names = names.flatMap(
      (name) =>
        BRACES.exec(name)?.[1]
          ?.split(',')
          .map((choice) => name.replace(BRACES, () => choice.trim())) ?? name,
    )
    if (names.length > LIMITS.patterns) throw invalidInput(`Its braces make over ${LIMITS.patterns} names`, 'Use *.')
  }
  return names
}

/** Why an allow gives nothing, where a deny with the same text would be read as meant or refused. */
export function slipInAllow(data: RuleData): { message: string; suggestion: string | undefined } | undefined {
  const [head, name] = splitResource((typeof data === 'string' ? data : data.rule).trim())
  const kind = head.split(/\s/).at(-1) as string
  const isLiteral = kind === 'cmd' ? /^"[^"/]* [^"]*"$/.test(name) : BRACES.test(name)
  if (!isLiteral) return slipIn(kind, name)
  return {
    message: `In an allow, "${name}" is one name`,
    suggestion: 'Write one rule for each, with no braces or quotes.',
  }
}

/** A name such as `key.pem`, `.npmrc` or `id_rsa`. Also `.env`, which as a folder is a Python environment and no secret. */
const FILE_NAME =
  /(?:[^/]\.(?!d$)(?:[a-z*][a-z\d*]{0,4})|(?:^|\/)(?:\.env|\.\w+rc|\.git-credentials|id_(?:rsa|ecdsa|ed25519)|environ))$/i

/** The name, and what else is usually meant by it. */
function withContents(kind: string, name: string): string[] {
  if (kind === 'cmd') {
    const unquoted = /^(["'])(.*\s.*)\1$/s.exec(name)?.[2]
    if (unquoted)
      return [name, ...resourcesMeantBy(`cmd:${unquoted}`, withContents).map((each) => splitResource(each)[1])]
    // Claude Code's spelling for "and any further words".
    return /.:\*$/.test(name) ? [name.slice(0, -2), name] : [name]
  }
  if (kind === 'tool') return /^mcp__(?:(?!__)[^*])+$/.test(name) ? [name, `${name}__*`] : [name]
  const path = kind === 'file' ? name : kind === 'url' && /:\/\/[^/]*(\/.*)/.exec(name)?.[1]
  return path && !/(?:^|\/)\**$/.test(path) && !FILE_NAME.test(path) ? [name, `${name}/**`] : [name]
}
