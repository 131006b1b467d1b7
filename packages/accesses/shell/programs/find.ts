import path from 'node:path'
import { before } from '../../../core/lists.js'
import type { Entry, Selection } from '../../need.js'
import { adding, depthOf, quoted } from '../../search/selection.js'
import { escapeWildcards } from '../../search/wildcard.js'
import { type Call, type Program, takeOptions } from '../model/call.js'
import { useFile } from '../model/files.js'
import { hasHole, mayBeFlag, TEXT, WORDS } from '../model/holes.js'
import { EACH_FOLDER, markExact } from '../model/listings.js'
import { pathOf } from '../model/paths.js'
import { type Action, type Expression, parseExpression } from './find-expression.js'
import { ignoringSelection, search } from './searching.js'

/** Expressions that cannot fail, and leave no doubt about any entry. */
const EXACT = /^(?:(?:-i?(?:name|path) \S+|-type [fd]|-maxdepth \d{1,3}|-not|-o|[!()]|-print0?) )*$/

/** The entries under one starting point that may come to an action. */
function selectionOf({ test, settings }: Expression, wanted: Action, root: string, followsLinks: boolean): Selection {
  const limit = (name: string, otherwise: number) =>
    /^\d+$/.test(settings.get(name) ?? '') ? Number(settings.get(name)) : otherwise
  const [least, most] = [limit('-mindepth', 0), limit('-maxdepth', Number.POSITIVE_INFINITY)]
  const canPrune =
    settings.has('-prune') &&
    !['-depth', '-d', '-delete'].some((name) => settings.has(name)) &&
    !hasHole(settings.get('-mindepth') ?? '')
  const reaches = (entry: Entry, counts: (action: Action, surely: boolean) => boolean): boolean => {
    let reached = false
    const printed = entry.path ? `${root.replace(/\/$/, '')}/${entry.path}` : root
    const seen = entry.path ? entry : { ...entry, name: path.basename(root) }
    const reach = (action: Action, surely: boolean) => {
      reached ||= counts(action, surely)
    }
    if (depthOf(entry) >= least && depthOf(entry) <= most) test(seen, printed, reach, true)
    return reached
  }
  return {
    enters: (folder) =>
      depthOf(folder) < most && !(canPrune && reaches(folder, ({ name }, surely) => surely && name === '-prune')),
    includes: (entry) => reaches(entry, (action) => action === wanted),
    follows: followsLinks ? 'tree' : undefined,
    advice: adding((entry) => {
      const name = escapeWildcards(entry.name)
      return `! -name ${quoted(name)}${entry.type === 'folder' ? ` ! -path ${quoted(`*/${name}/*`)}` : ''}`
    }, ' to the tests'),
  }
}

function runFor(call: Call, { name, args }: Action, files: string): void {
  const words = args.map((word) => word.replaceAll('{}', files))
  // -execdir runs in each file's folder, so other relative paths cannot be placed.
  if (name.endsWith('dir')) call.state = { ...call.state, cwd: EACH_FOLDER }
  call.run(words, { input: TEXT })
}

export const find: Program = (call) => {
  const flags = before(call.args, (arg) => !/^-(?:[HLPEXsx]+|O\d|-)$/.test(arg))
  const rest = call.args.slice(flags.length)
  if (/^--?(?:help|version)$/.test(rest[0] ?? '')) return undefined
  const given = before(rest, (arg) => /^-|^[(!]$/.test(arg))
  const followsLinks = flags.join().includes('L') || rest.includes('-follow')
  const { state, analysis } = call

  const isUnchanged = analysis.changes.count === 0 && !hasHole(state.cwd)
  const settledPath = (word: string) => (isUnchanged && !hasHole(word) ? pathOf({ analysis, state }, word) : undefined)
  const expression = given.some(mayBeFlag)
    ? undefined
    : parseExpression(rest.slice(given.length), followsLinks, settledPath)
  if (!expression) {
    call.analysis.found.unknownCode('what this find expression does', 'Write it out, with the usual tests and actions.')
    return undefined
  }
  const roots = given.length > 0 ? given : ['.']

  const isExact =
    isUnchanged && flags.length === 0 && !rest.some(hasHole) && EXACT.test([...rest.slice(given.length), ''].join(' '))
  const outputs = expression.actions.flatMap((action) => {
    call.state = state
    const selectionAt = (root: string) => selectionOf(expression, action, root, followsLinks)
    if (action.name === '-prune') return []
    if (action.name.startsWith('-f')) useFile(call, 'write', action.args[0] ?? '')
    const listed = search(call, roots, selectionAt, 'list-tree')
    if (isExact) markExact(call, listed.trimEnd())
    if (action.name === '-delete') useFile(call, 'remove', listed.trimEnd())
    if (/^-(?:exec|ok)/.test(action.name)) runFor(call, action, listed.trimEnd())
    return [/^-print0?$/.test(action.name) ? listed : TEXT]
  })
  return outputs.length === 1 ? outputs[0] : undefined
}

export const fd: Program = (call) => {
  const runsAt = before(call.args, (arg) => /^(?:-[xX]|--exec(?:-batch)?)$/.test(arg)).length
  const given = takeOptions(
    call,
    {
      '-H --hidden': 'flag',
      '-I --no-ignore --no-ignore-vcs --no-ignore-parent': 'flag',
      '-u --unrestricted': 'flag',
      '-L --follow': 'flag',
      '-e --extension': 'text',
      '-E --exclude': 'text',
      '-x -X --exec --exec-batch': 'attached',
      '--search-path': 'text',
      '--base-directory -C': 'folder',
      '-t --type -d --max-depth --min-depth -S --size -c --color -j --changed-within --changed-before --max-results --and':
        'text',
    },
    { exact: true },
    ['script'],
    call.args.slice(0, runsAt),
  )
  const roots = [...given.operands.slice(1), ...given.values('--search-path')]
  const extensions = given.values('-e').map((extension) => `.${extension.replace(/^\./, '').toLowerCase()}`)
  const [pattern = ''] = given.operands
  const isPlain = /^[\w-]+$/.test(pattern) && !given.has('-p') && !given.has('--full-path')
  const listed = search(
    call,
    roots.length > 0 ? roots : ['.'],
    (root) => {
      const files = ignoringSelection(call, root, {
        globs: given
          .values('-E')
          .filter((glob) => !/^!|\//.test(glob))
          .map((glob) => ({ glob: `!${glob}` })),
        links: true,
        hidden: given.has('-H') || given.has('-u'),
        ignoreFiles: given.has('-I') || given.has('-u') ? [] : ['.fdignore', '.ignore', '.gitignore'],
      })
      const isNamed = (name: string) =>
        (!isPlain || name.includes(pattern.toLowerCase())) &&
        (extensions.length === 0 || extensions.some((end) => hasHole(end) || name.endsWith(end)))
      return {
        enters: files.enters,
        includes: (entry) =>
          entry.path !== '' &&
          isNamed(entry.name.toLowerCase()) &&
          (entry.type === 'folder' ? files.enters(entry) : files.includes(entry)),
        follows: given.has('-L') ? 'tree' : undefined,
        advice: adding(({ name }) => `-E ${quoted(escapeWildcards(name))}`),
      }
    },
    'list-tree',
  )
  const command = call.args.slice(runsAt + 1).map((word) => word.replace(/\{[/.]+\}/g, TEXT))
  if (given.has('-x') || command.includes(';')) call.run([WORDS])
  else if (command.length > 0)
    runFor(
      call,
      {
        name: '-exec',
        args: command.some((word) => /\{\}/.test(word) || hasHole(word)) ? command : [...command, '{}'],
      },
      listed.trimEnd(),
    )
  return command.length === 0 && !given.has('--format') && !given.has('--base-directory') ? listed : undefined
}
