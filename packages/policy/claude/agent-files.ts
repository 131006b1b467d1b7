import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs'
import path from 'node:path'
import { parseDocument } from 'yaml'
import { AGENTS_FOLDER } from '../files.js'

/** A sub-agent that the project defines. */
export interface AgentDefinition {
  readonly file: string
  readonly type: string
  /** Without a list, it has every tool. */
  readonly tools: readonly string[] | undefined
  readonly disallowed: readonly string[]
  /** Where the host keeps its notes: `user`, `project` or `local`. */
  readonly memory: string | undefined
}

const MOST_BYTES = 1024 * 1024

export function readAgentDefinitions(workspaceRoot: string): AgentDefinition[] {
  const folder = path.join(workspaceRoot, AGENTS_FOLDER)
  if (!existsSync(folder) || !statSync(folder).isDirectory()) return []
  const names = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((name) => name.endsWith('.md'))
  return names.sort().flatMap((name) => {
    const file = path.join(folder, name)
    const stats = statSync(file, { throwIfNoEntry: false })
    if (!stats?.isFile() || stats.size > MOST_BYTES) return []
    return definitionIn(readFileSync(file, 'utf8'), `${AGENTS_FOLDER}/${name.replaceAll(path.sep, '/')}`) ?? []
  })
}

/** A file with no name in its front matter is a note, and the host skips it too. */
function definitionIn(text: string, file: string): AgentDefinition | undefined {
  const lines = text
    .replace(/^\uFEFF/, '')
    .trimStart()
    .split(/\r?\n/)
  const end = lines.findIndex((line, at) => at > 0 && line.trimEnd() === '---')
  if (lines[0]?.trimEnd() !== '---' || end < 0) return undefined
  const field = (key: string): unknown => fieldOf(lines.slice(1, end), key)
  const [type, memory] = [field('name'), field('memory')]
  if (typeof type !== 'string' || type.trim() === '') return undefined
  // The host ignores `allowedTools`, but whoever wrote it meant a limit.
  const tools = toolsIn(field('tools') ?? field('allowedTools') ?? field('allowed-tools'))
  return {
    file,
    type: type.trim(),
    tools: tools?.includes('*') ? undefined : tools,
    disallowed: toolsIn(field('disallowedTools')) ?? [],
    memory: typeof memory === 'string' ? memory : undefined,
  }
}

/** Each key is read alone: descriptions are often not valid YAML, and the host accepts them. */
function fieldOf(lines: readonly string[], key: string): unknown {
  const start = lines.findIndex((line) => line.startsWith(`${key}:`))
  if (start < 0) return undefined
  const next = lines.findIndex((line, at) => at > start && /^[^\s#\]-]/.test(line))
  const text = lines.slice(start, next < 0 ? undefined : next).join('\n')
  const document = parseDocument(text, { schema: 'failsafe', logLevel: 'error' })
  const isPlain = document.errors.length === 0 && !/[\s[,]\*/.test(text.replace(/\([^)]*\)|"[^"]*"|'[^']*'/g, ''))
  return (isPlain ? document.toJS()[key] : text.slice(key.length + 1).trim()) || undefined
}

function toolsIn(value: unknown): string[] | undefined {
  if (value === undefined) return undefined
  const texts = [value].flat().filter((item) => typeof item === 'string')
  return texts.flatMap((text) => text.match(/[^\s,()[\]"']+(?:\([^)]*\))?/g) ?? []).filter((tool) => tool !== '-')
}
