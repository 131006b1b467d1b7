// VS Code's agent loads the hook files of Copilot CLI and Claude Code, and calls them with tools of its own.

import path from 'node:path'
import { CapchainError } from '../../core/errors.js'
import { isObject } from '../../core/values.js'
import { type Payload, textIn } from '../common/payload.js'
import {
  anonymousSpawn,
  bookkeeping,
  fetches,
  named,
  onFiles,
  search,
  shell,
  type Translate,
  type Translated,
  textsIn,
} from '../common/translation.js'

const edit: Translate = (input, place) => {
  const edits = [input, input.replacements].flat().filter(isObject)
  return onFiles(
    'Edit',
    edits.flatMap((each) => textsIn(each, 'filePath')),
    place,
  )
}

/** Its terminal stays where a command leaves it, and the hook is not told. So every command must leave it in the project. */
const inTerminal: Translate = (input, { cwd }) => {
  const [, , folder, rest] = /^cd (["']?)(.+?)\1 *(?:&&|;)(.*)$/s.exec(textIn(input, 'command')) ?? []
  const command = rest !== undefined && folder === cwd ? rest : textIn(input, 'command')
  if (/^\s*\([^()]*\)\s*$/.test(command) || !/(?<![\w./-])(?:cd|chdir|pushd|popd)(?![\w./-])/.test(command))
    return shell(input)
  const reason = 'Cannot tell where later commands would run, as this one moves the terminal'
  throw new CapchainError('cannot_tell', reason, 'Put the whole command in one pair of parentheses.')
}

/** Its patterns may be absolute, and match at any depth, so only the folder before the first wildcard narrows a search. */
const grep: Translate = (input, place) => {
  const [pattern = ''] = textsIn(input, 'includePattern')
  const extension = /(?:^|\/)(\*\.\w+)$/.exec(pattern)?.[1]
  const isPath = path.isAbsolute(pattern) && !pattern.includes(',')
  const folders = isPath ? [pattern.replace(/[^/]*[*?[{].*/s, '')] : []
  const glob = pattern.includes(',') ? undefined : extension
  // With a glob, `Grep` heeds no ignore file.
  return search('Grep', { glob: glob ?? (input.includeIgnoredFiles ? '**' : undefined) }, folders, place)
}

export const VSCODE_TOOLS = new Map<string, Translate>([
  ...named('read_file copilot_getNotebookSummary read_notebook_cell_output', (input, place) =>
    onFiles('Read', textsIn(input, 'filePath'), place),
  ),
  ['list_dir', (input, place) => onFiles('Read', textsIn(input, 'path'), place)],
  ...named('create_file create_directory', (input, place) =>
    onFiles('Write', textsIn(input, 'filePath', 'dirPath'), place),
  ),
  ...named('replace_string_in_file multi_replace_string_in_file insert_edit_into_file edit_notebook_file', edit),
  ['run_in_terminal', inTerminal],
  ['grep_search', grep],
  ['file_search', (input, place) => search('Glob', { pattern: textIn(input, 'query') }, [], place)],
  ['semantic_search', (_, place) => search('Grep', {}, [], place)],
  ['fetch_webpage', (input) => fetches(textsIn(input, 'urls'))],
  ['runSubagent', (input) => anonymousSpawn(textsIn(input, 'agentName')[0], input)],
  ...bookkeeping('manage_todo_list', 'get_terminal_output', 'await_terminal', 'get_errors', 'get_vscode_api'),
  ...bookkeeping('ask_questions', 'vscode_askQuestions', 'tool_search'),
])

/** Copilot CLI sends neither of these, and VS Code has spelled its fields in two ways. */
export const isFromVsCode = (payload: Payload): boolean => 'tool_use_id' in payload || 'hookEventName' in payload

/** Such a tool may run a task or an editor command, and its MCP tools' names are cut short. */
export function unknownTool(tool: string): Translated {
  const reason = `Cannot tell what VS Code's tool ${tool} would do`
  throw new CapchainError('cannot_tell', reason, 'Use the file tools or the terminal.')
}
