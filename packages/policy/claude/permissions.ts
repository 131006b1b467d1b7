// Claude Code's permission rules, as ours. An allow is carried over only if it gets no wider, and a deny no narrower.
import { messageOf } from '../../core/errors.js'
import { parseRule } from '../../core/rules/rule-text.js'
import { denyOf } from '../meant-rule.js'

export type Effect = 'allow' | 'deny'

interface Translation {
  readonly rules: readonly string[]
  /** Why it was not carried over, or only in part. */
  readonly lost?: string | undefined
}

const lose = (lost: string): Translation => ({ rules: [], lost })

const BOOKKEEPING =
  /^(?:Skill|SlashCommand|Todo\w+|Task(?:Create|Get|Update|List)|ToolSearch|AskUserQuestion|\w+PlanMode|ListAgents)$/

export const needsNoRule = (permission: string): boolean => BOOKKEEPING.test(splitPermission(permission).tool)

function splitPermission(text: string): { tool: string; specifier: string | undefined } {
  const [, tool = text.trim(), specifier] = /^([^\s(]+)\((.*)\)$/s.exec(text.trim()) ?? []
  return {
    tool,
    specifier: specifier === undefined || ['', '*'].includes(specifier.trim()) ? undefined : specifier.trim(),
  }
}

export function translatePermission(text: string, effect: Effect): Translation {
  const { tool, specifier } = splitPermission(text)
  const translation = translate(tool, specifier, effect)
  try {
    for (const rule of translation.rules) (effect === 'deny' ? denyOf : parseRule)(rule)
    return translation
  } catch (error) {
    return lose(messageOf(error))
  }
}

function translate(tool: string, specifier: string | undefined, effect: Effect): Translation {
  switch (tool) {
    case 'Bash':
      return specifier === undefined ? { rules: ['execute cmd:*'] } : command(specifier, effect)
    case 'Read':
      return files(effect === 'deny' && specifier !== undefined ? 'read,write' : 'read', specifier, effect)
    case 'Edit':
      return files('write', specifier, effect)
    case 'Write':
    case 'MultiEdit':
    case 'NotebookEdit':
      if (effect === 'allow' && specifier !== undefined)
        return lose(`the host ignores ${tool}(path); it uses Edit(path)`)
      return files('write', specifier ?? (tool === 'NotebookEdit' ? '*.ipynb' : undefined), effect)
    case 'Glob':
    case 'Grep':
    case 'LS':
    case 'LSP':
      if (specifier === undefined) return { rules: [effect === 'deny' ? `execute tool:${tool}` : 'read file:**'] }
      return effect === 'deny' ? files('read', specifier, effect) : lose(`the host ignores ${tool}(path)`)
    case 'WebFetch':
      return domain(specifier ?? 'domain:*', effect)
    case 'Agent':
    case 'Task':
      return { rules: (specifier ?? '*').split(',').map((type) => `execute agents:${type.trim()}`) }
    default:
      return otherTool(tool, specifier, effect)
  }
}

function otherTool(tool: string, specifier: string | undefined, effect: Effect): Translation {
  if (needsNoRule(tool)) return lose(`capchain does not restrict ${tool}`)
  if (!/^[\w*-]+$/.test(tool)) return lose('it is not the name of a tool')
  if (effect === 'allow') {
    if (specifier !== undefined || tool === 'PowerShell') return lose(`no rule limits ${tool} in this way`)
    if (tool.includes('*') && !/^mcp__[^*]+__/.test(tool)) return lose('the host ignores this pattern in an allow')
  }
  const isServer = /^mcp__(?:(?!__)[^*])+$/.test(tool)
  const lost = specifier === undefined ? undefined : `all of ${tool} is denied instead`
  return { rules: [`execute tool:${isServer ? `${tool}__*` : tool}`], lost }
}

function domain(specifier: string, effect: Effect): Translation {
  const host = /^domain:\s*([^\s/]+)$/.exec(specifier)?.[1]
  if (host === undefined) return lose('it does not name a domain')
  if (effect === 'allow') return { rules: [`read url:https://${host}`] }
  return { rules: [`read,write url:${host === '*' ? '*' : `https://${host}`}`] }
}

function files(scopes: string, specifier: string | undefined, effect: Effect): Translation {
  if (specifier === undefined) return { rules: [`${scopes} file:${effect === 'deny' ? '/**' : '**'}`] }
  if (specifier.startsWith('!')) return lose('a rule cannot be negated')
  const plain = specifier.replace(/\[[^\]]*\]|\{[^}]*\}|\\.|\?/g, '*')
  if (plain !== specifier && effect === 'allow') return lose('"*" is the only wildcard here')
  const segments = anchored(plain, effect).split('/')
  const path = segments.map((segment) => (segment === '**' ? segment : segment.replace(/\*+/g, '*'))).join('/')
  // As in .gitignore, a pattern that names a folder covers what is in it.
  const whole = effect === 'deny' && !path.endsWith('**') ? `${path.replace(/\/$/, '')}/**` : path
  return { rules: [`${scopes} file:${whole}`] }
}

/** The host's `//x` is absolute, and its `/x` is under the project. */
function anchored(path: string, effect: Effect): string {
  if (path.startsWith('//')) return path.slice(1)
  if (path.startsWith('/')) return `.${path}`
  if (/^(?:~|\*\*|\.\.)(?:\/|$)/.test(path)) return path
  if (effect === 'deny') return `**/${path.replace(/^\.\//, '')}`
  return path.includes('/') ? path : `**/${path}`
}

function command(specifier: string, effect: Effect): Translation {
  const text = specifier.replace(/:\*$/, ' *')
  const target = /^\*?\s*>>?\s*([^\s>]+)$/.exec(text)?.[1]
  if (target && effect === 'deny') return files('write', target.replace(/^\//, '//'), effect)
  if (/[|;&<>`]|\$\(|^\w+=/.test(text)) return lose('a rule names one command, without operators or variables')
  const rules = [`execute cmd:${text.replace(/\s\*$/, '')}`]
  if (effect === 'deny') return { rules, lost: inexactDeny(text) }
  return text.endsWith('*') ? { rules } : lose('a rule here would also allow further arguments')
}

/** The host's `*` crosses words. Ours does so only at the end, or from the first flag on. */
function inexactDeny(text: string): string | undefined {
  const leading = text.split(/\s-/)[0] as string
  return /\*./s.test(leading) ? 'carried over in part: here a "*" stays within one word' : undefined
}

/** Whether an allow gives the very command that a deny is about. A deny that names no program is about none. */
export function cutsInto(deny: string, allow: string): boolean {
  const [denied, allowed] = [commandIn(deny), commandIn(allow)]
  // What follows ~ or $ is a file, and files need rules of their own.
  if (denied === undefined || allowed === undefined || /\s[~$]/.test(denied)) return false
  // Each command of a line is judged alone, so without the last one the line cannot pass.
  const last = denied.split(/[|;&]/).at(-1)?.trimStart() ?? ''
  const [one = '', other = ''] = [last, allowed].map((command) => `${command} `.split(/[*<>`]/)[0])
  const isWholeShell = other === '' && last !== denied
  return one.trim() !== '' && !isWholeShell && (one.startsWith(other) || other.startsWith(one))
}

function commandIn(permission: string): string | undefined {
  const { tool, specifier = '*' } = splitPermission(permission)
  return tool === 'Bash' ? specifier.replace(/:\*$/, ' *') : undefined
}
