import path from 'node:path'
import { malformed } from '../../core/errors.js'
import { LIMITS } from '../../core/limits.js'
import type { Scope } from '../../core/rules/rule.js'
import type { Need, Place } from '../need.js'
import { absolutePath } from '../place.js'

type Input = Readonly<Record<string, unknown>>
type Analyse = (input: Input, place: Place) => Need[] | Promise<Need[]>

function text(input: Input, name: string): string {
  const value = input[name]
  if (typeof value === 'string' && value !== '') return value
  throw malformed(`The tool's input has no text for "${name}"`)
}

/** Refuses a huge path or name before it is copied or taken apart. */
function withShort(input: Input, name: string): Input {
  const value = input[name]
  if (typeof value !== 'string' || value.length <= LIMITS.pathCharacters) return input
  throw malformed(`The tool's "${name}" is over ${LIMITS.pathCharacters} characters`)
}

/** Hosts trim a path before they open it, so a padded one is judged both ways. */
const file =
  (scope: Scope, name: string): Analyse =>
  (input, place) =>
    [...new Set([text(input, name), text(input, name).trim()])].map((given) => ({
      need: 'path',
      scope,
      path: absolutePath(given, place),
    }))

const optional =
  (name: string, analyse: Analyse): Analyse =>
  (input, place) =>
    input[name] === undefined ? [] : analyse(input, place)

const all =
  (...parts: Analyse[]): Analyse =>
  async (input, place) =>
    (await Promise.all(parts.map((analyse) => analyse(input, place)))).flat()

/** Hosts find a type of agent whatever its case, so a deny must too. */
const execute = (resource: string): Need => ({ need: 'resource', scope: 'execute', resource, ignoreCase: true })

const urls = async (address: string, scope: Scope): Promise<Need[]> =>
  (await import('../url.js')).urlNeeds(address, scope)

const command: Analyse = async (input, place) =>
  (await import('../shell/index.js')).shellNeeds(text(input, 'command'), place)

const powerShell: Analyse = () => [
  {
    need: 'unknown',
    scope: 'execute',
    kind: 'cmd',
    what: 'what a PowerShell command does',
    advice: 'Use Bash, or the file tools.',
  },
]

const socket: Analyse = (input) => urls(text({ ...(input.ws as Input) }, 'url'), 'read')

/** Every text in a value, however it is nested. */
const textsOf = (value: unknown): string[] =>
  typeof value === 'string' ? [value] : typeof value === 'object' ? Object.values(value ?? {}).flatMap(textsOf) : []

/** The files under whichever of these arguments are there. */
const files =
  (scope: Scope, ...names: string[]): Analyse =>
  (input, place) =>
    names
      .flatMap((name) => textsOf(input[name]))
      .flatMap((given) => [...new Set([given, given.trim()])].filter(Boolean))
      .map((given) => ({ need: 'path', scope, path: absolutePath(given, place) }))

const sentFiles = files('read', 'file_path', 'file_paths', 'path', 'files', 'attachments')

/** Sites that the call may reach by the way. They need no grant, but can be denied. */
const sites =
  (name: string): Analyse =>
  async (input) => {
    const addresses = textsOf(input[name]).map((site) =>
      site.includes('://') ? site : `https://${site.replace(/^\*\./, '')}`,
    )
    const needs = await Promise.all(addresses.map((address) => urls(address, 'read')))
    return needs.flat().map((need) => (need.need === 'resource' ? { ...need, denyOnly: true } : need))
  }

/** Hosts put the files that these name with `@path` before the model, and ask no hook. */
const INSTRUCTIONS = /(?:^|[\\/])(?:CLAUDE(?:\.local)?|AGENTS|GEMINI|copilot-instructions)\.md\s*$/i

const imports: Analyse = (input, place) => {
  if (!INSTRUCTIONS.test(text(input, 'file_path'))) return []
  const from = { ...place, cwd: path.dirname(absolutePath(text(input, 'file_path'), place)) }
  const written = textsOf([input.content, input.new_string, input.edits]).join('\n')
  return [...written.matchAll(/(?<!\S)@((?:\\ |[^\s#]){1,1000})/g)].map(([, name = '']) => ({
    need: 'path',
    scope: 'read',
    path: absolutePath(name.replaceAll('\\ ', ' '), from),
    denyOnly: true,
  }))
}

const shell = all(command, sites('allowed_domains'))

const edit = all(file('write', 'file_path'), imports)

const mcpResource: Analyse = (input) => (/^\s*file:/i.test(String(input.uri)) ? urls(text(input, 'uri'), 'read') : [])

export const isSpawn = (tool: string | undefined): boolean => tool === 'Agent' || tool === 'Task'

/** A message to the top agent is how a teammate hands in its work, as any other sub-agent does by ending. */
export const isReport = (tool: string, { to }: Input): boolean =>
  tool === 'SendMessage' && (to === 'team-lead' || to === 'main')

export const spawnedType = (input: Input): string =>
  input.subagent_type ? text(withShort(input, 'subagent_type'), 'subagent_type') : 'general-purpose'

/** An agent in the cloud is beyond this machine's hooks, so starting one is a right of its own. */
const spawn: Analyse = (input) => [
  execute(`agents:${spawnedType(input)}`),
  ...(input.isolation === 'remote' ? [execute('tool:RemoteAgent')] : []),
]

const BOOKKEEPING = [
  ...[
    'TodoWrite',
    'TodoRead',
    'TaskCreate',
    'TaskGet',
    'TaskUpdate',
    'TaskList',
    'TaskOutput',
    'BashOutput',
    'ToolSearch',
  ],
  ...['AskUserQuestion', 'EnterPlanMode', 'ExitPlanMode', 'Skill', 'ListAgents', 'CronList', 'ReportFindings'],
  ...['WaitForMcpServers', 'SubagentHandback', 'StructuredOutput', 'ListMcpResourcesTool', 'RefreshMcpTools'],
  ...['ReadNotifications', 'Sleep'],
]

/** Tools that need just their accesses. */
export const BUILT_IN_TOOLS = new Map<string, Analyse>([
  ['Read', file('read', 'file_path')],
  ['Write', edit],
  ['Edit', edit],
  ['MultiEdit', edit],
  ['NotebookRead', file('read', 'notebook_path')],
  ['NotebookEdit', file('write', 'notebook_path')],
  ['LS', file('read', 'path')],
  ['LSP', file('read', 'filePath')],
  ['Grep', async (input, place) => (await import('../search/tools.js')).grepNeeds(withShort(input, 'path'), place)],
  ['Glob', async (input, place) => (await import('../search/tools.js')).globNeeds(withShort(input, 'path'), place)],
  ['Bash', shell],
  [
    'Monitor',
    (input, place) => (input.ws === undefined ? shell : all(socket, optional('command', shell)))(input, place),
  ],
  ['PowerShell', powerShell],
  ['WebFetch', (input) => urls(text(input, 'url'), 'read')],
  ['Agent', spawn],
  ['Task', spawn],
  ...BOOKKEEPING.map((name): [string, Analyse] => [name, () => []]),
])

const anyOf = (scope: Scope, kind: string, tools: readonly string[]): [string, Need[]][] =>
  tools.map((tool) => [
    tool,
    [{ need: 'unknown', scope, kind, what: `what ${tool} would do without its input`, advice: 'Give the input too.' }],
  ])

/** Asked about with no input, these could touch any resource of their kind. */
export const WITHOUT_INPUT = new Map([
  ...anyOf('execute', 'cmd', ['Bash', 'Monitor']),
  ...anyOf('read', 'file', ['Read', 'NotebookRead', 'LS', 'LSP', 'Grep', 'Glob']),
  ...anyOf('write', 'file', ['Write', 'Edit', 'MultiEdit', 'NotebookEdit']),
  ...anyOf('read', 'url', ['WebFetch']),
])

/** Tools that need `execute tool:NAME`, and read files too. */
export const FILE_READING_TOOLS = new Map<string, Analyse>([
  ['Artifact', all(sentFiles, files('write', 'out_dir'), sites('url'))],
  ['SendUserFile', sentFiles],
  ['SendUserMessage', sentFiles],
  ['Projects', files('read', 'local_path')],
  ['EnterWorktree', files('read', 'path')],
  ['Workflow', files('read', 'scriptPath')],
  ['ReadMcpResourceTool', mcpResource],
  ['ReadMcpResourceDirTool', mcpResource],
])

/** The host's own tools that a task keeps when its `only` lists these tools: all, unless it chooses among them. */
export const toolsKeptBy = (listed: readonly string[]): string[] =>
  listed.some((name) => BUILT_IN_TOOLS.has(name)) ? BOOKKEEPING : [...BUILT_IN_TOOLS.keys()]
