// Gemini CLI is lenient with the paths that a model gives it, so each way in which it may read one is judged.
import fs from 'node:fs'
import path from 'node:path'
import type { Need, Place, Selection } from '../../accesses/need.js'
import { attempt, malformed } from '../../core/errors.js'
import { type Payload, textIn } from '../common/payload.js'
import {
  anonymousSpawn,
  bookkeeping,
  fetches,
  oneGlob,
  onFiles,
  search,
  shell,
  type Translate,
  type Translated,
  textsIn,
} from '../common/translation.js'

const decoded = (name: string): string => attempt(() => decodeURIComponent(name)) ?? name

/** It drops NULs and a leading `@`, and undoes percent-encoding, on some paths twice. */
const namesIn = (input: Payload, argument: string, { cwd }: Place): string[] =>
  textsIn(input, argument)
    .map((name) => name.replaceAll('\0', ''))
    .flatMap((name) => [name, name.replace(/^@[/\\]*/, '')])
    .map((name) => path.resolve(cwd, name))
    .flatMap((name) => [name, decoded(name), decoded(decoded(name))])

const foldersIn = (input: Payload, place: Place): string[] => [...new Set(namesIn(input, 'dir_path', place))]

const unknownFile = (scope: 'read' | 'write', what: string, advice: string): Need => ({
  need: 'unknown',
  scope,
  kind: 'file',
  what,
  advice,
})

const adding = (call: Translated, needs: readonly Need[]): Translated => ({
  ...call,
  needs: [...(call.needs ?? []), ...needs],
})

/** For a relative path that is not there, it edits whichever file in the project ends in it. */
const replace: Translate = (input, place) => {
  const name = textIn(input, 'file_path')
  const isSought = !path.isAbsolute(name) && input.old_string !== '' && !fs.existsSync(path.resolve(place.cwd, name))
  const doubts = isSought ? [unknownFile('write', 'which file is meant', 'Give its whole path.')] : []
  return adding(onFiles('Edit', namesIn(input, 'file_path', place), place), doubts)
}

const grep: Translate = async (input, place) => {
  const [include] = textsIn(input, 'include_pattern', 'include')
  const folders = foldersIn(input, place)
  if (!input.no_ignore) return search('Grep', { glob: oneGlob(include) }, folders, place)
  // `Glob` selects with no ignore file, and anchors a pattern with a folder in another way. It needs only names.
  const pattern = include && !include.includes('/') ? include : '**'
  const { globNeeds } = await import('../../accesses/search/tools.js')
  const contents = (folders.length > 0 ? folders : [place.cwd])
    .flatMap((path) => globNeeds({ pattern, path }, place))
    .map((need) => ({ ...need, namesOnly: false }))
  return adding(await search('Grep', { glob: oneGlob(include) }, folders, place), contents)
}

/** Matches at least what the pattern does when case is ignored. */
const inAnyCase = (pattern: string): string =>
  pattern.replace(/\[[^/]*\]|\p{L}/gu, (part) =>
    part.startsWith('[') ? '*' : `[${part.toLowerCase()}${part.toUpperCase()}]`,
  )

const withLinks = (selection: Selection): Selection => ({
  ...selection,
  follows: 'target',
  includes: (entry) => selection.includes(entry.type === 'link' ? { ...entry, type: 'file' } : entry),
})

/** Each item is a file, or a pattern that ignores case. Unlike `Glob`, it reads what a link leads to. */
const readMany: Translate = async (input, place) => {
  const { globNeeds } = await import('../../accesses/search/tools.js')
  const { escapeWildcards } = await import('../../accesses/search/wildcard.js')
  const contents = (pattern: string, denyOnly: boolean): Need[] =>
    globNeeds({ pattern: path.isAbsolute(pattern) ? pattern : `./${pattern}` }, place).map((need) =>
      need.need === 'tree' && need.selection
        ? { ...need, denyOnly, namesOnly: false, selection: withLinks(need.selection) }
        : need,
    )
  const needs = textsIn(input, 'include', 'paths').flatMap((given) => {
    const item = given.replaceAll('\\', '/')
    const file = path.join(place.cwd, item)
    const isFile = fs.existsSync(file) && fs.statSync(file).isFile()
    if (!isFile && /[@+*?!]\(/.test(item))
      return unknownFile('read', 'what the pattern matches', 'Use only *, ** and braces.')
    const inProject = path.relative(place.cwd, path.resolve(place.cwd, item))
    const spelled = (text: string): string => (isFile ? escapeWildcards(text) : text)
    const folded = isFile ? inProject.replace(/[[\]{}*?\\]/g, '?') : inProject
    return [...contents(spelled(item), false), ...contents(inAnyCase(folded), true)]
  })
  if (needs.length === 0) throw malformed("The tool's input names no file")
  return { needs }
}

/** It fetches each word of the prompt that is a URL. */
const webFetch: Translate = (input) => {
  const words = textsIn(input, 'url', 'prompt').flatMap((text) => text.split(/\s+/))
  return fetches(words.filter((word) => word.includes('://') || word === input.url))
}

const TRACKER = ['create_task', 'update_task', 'get_task', 'list_tasks', 'add_dependency', 'visualize']

export const GEMINI_TOOLS = new Map<string, Translate>([
  ['run_shell_command', (input, { cwd }) => shell(input, path.resolve(cwd, ...textsIn(input, 'dir_path')))],
  ['read_file', (input, place) => onFiles('Read', namesIn(input, 'file_path', place), place)],
  ['write_file', (input, place) => onFiles('Write', namesIn(input, 'file_path', place), place)],
  ['replace', replace],
  ['read_many_files', readMany],
  ['list_directory', (input, place) => onFiles('Read', namesIn(input, 'dir_path', place), place)],
  ['glob', (input, place) => search('Glob', { pattern: textIn(input, 'pattern') }, foldersIn(input, place), place)],
  ['grep_search', grep],
  ['search_file_content', grep],
  ['web_fetch', webFetch],
  ['google_web_search', (input) => ({ tool: 'WebSearch', input })],
  ['read_mcp_resource', (input) => ({ tool: 'ReadMcpResourceTool', input })],
  ['invoke_agent', (input) => anonymousSpawn(textIn(input, 'agent_name'), input)],
  ...bookkeeping('write_todos', 'activate_skill', 'ask_user', 'enter_plan_mode', 'exit_plan_mode', 'update_topic'),
  ...bookkeeping('list_background_processes', 'read_background_output'),
  ...bookkeeping(
    'complete_task',
    'list_mcp_resources',
    'get_internal_docs',
    ...TRACKER.map((name) => `tracker_${name}`),
  ),
])
