import path from 'node:path'
import { exists } from '../../files/disk.js'
import { type Call, type Program, takeOptions, useAs } from '../model/call.js'
import { mentionFiles, useFile } from '../model/files.js'
import { hasHole, mayBeFlag, NAME, NUMBER, TEXT, WORDS } from '../model/holes.js'
import { type Arguments, type OptionTable, parseOptions, type Role } from '../model/options.js'
import { pathOf } from '../model/paths.js'
import { entryFor } from '../model/table.js'
import { move } from './copiers.js'
import { blame, fastExport, formatPatch, history, shortlog } from './git-history.js'
import {
  changeTracked,
  isPattern,
  mention,
  pathspecs,
  removeIgnored,
  removeUntracked,
  searchFiles,
  topLevel,
} from './git-paths.js'
import { applyPatch } from './patch.js'

type Subcommand = (call: Call, args: readonly string[]) => string | undefined

const HARMLESS = /^(?:-P|--no-pager|--no-optional-locks|--no-replace-objects|--no-advice|--literal-pathspecs)$/
const WITH_VALUE = /^(?:-C|-c|--git-dir|--work-tree|--namespace|--config-env|--attr-source)$/
/** Settings whose values git runs. */
const RUN_SETTINGS =
  /^(?:core\.(?:pager|editor|sshcommand|fsmonitor|askpass|gitproxy)|pager\..*|sequence\.editor|diff\.external|.*\.(?:cmd|command|textconv|driver|clean|smudge|process|program|uploadpack|receivepack|helper))$/i
const MESSAGES: OptionTable = { '-m --message --author --date --grep -b -B': 'text' }
/** Git prints the lines that match no file. */
const PATHS_FILE: OptionTable = { '--pathspec-from-file': 'read' }

const take = (call: Call, args: readonly string[], table: OptionTable, hidden: readonly Role[] = []): Arguments =>
  takeOptions(call, table, {}, hidden, args)

function applySetting(call: Call, key: string, value: string): void {
  if (hasHole(key)) call.script(TEXT)
  else if (/^alias\./i.test(key) && !value.startsWith('!')) call.script(`git ${value} "$@"`, { args: [TEXT] })
  else if (value.startsWith('!')) call.script(value.slice(1))
  else if (RUN_SETTINGS.test(key) && !/^(?:cat|true|false|store|cache|osxkeychain|)$/.test(value)) call.script(value)
}

const plain =
  (table: OptionTable = {}, operands: Role | 'revisions' = 'revisions'): Subcommand =>
  (call, args) => {
    const given = take(call, args, { ...MESSAGES, ...table })
    if (operands === 'revisions') mention(call, given.operands)
    else for (const word of given.operands) useAs(call, operands, word)
    return undefined
  }

/** What it prints is a commit or a branch, so it cannot turn into an option of a later command. */
const naming =
  (flags: RegExp): Subcommand =>
  (_, args) =>
    args.length > 0 && args.every((arg) => (arg.startsWith('-') ? flags.test(arg) : !mayBeFlag(arg) && !/\s/.test(arg)))
      ? `${args.includes('--count') ? NUMBER : NAME}\n`
      : undefined

/** Paths that get their old content back. Before `--`, a word that names nothing on the disk is a revision. */
const restore: Subcommand = (call, args) => {
  const given = take(call, args, {
    '-b -B -s --source --orphan': 'text',
    '-S --staged': 'flag',
    '-W --worktree': 'flag',
    '--prefix': 'write-tree',
    '--pathspec-from-file': 'names',
  })
  if (given.has('-S') && !given.has('-W')) return undefined
  const paths = new Set(call.args.includes('restore') ? given.operands : args.slice(args.concat('--').indexOf('--')))
  changeTracked(
    call,
    given.operands.filter((word) => paths.has(word) || isPattern(word) || exists(pathOf(call, word))),
  )
  return undefined
}

/** A grant of `git branch -a` or `--list` is meant for listing, but a later option can still rename or delete. */
const branch: Subcommand = (call, args) => {
  const { has, doubtful } = parseOptions(args, {
    '-d -D --delete -m -M --move -c -C --copy -u --set-upstream-to --unset-upstream --edit-description --no-list --no-show-current':
      'flag',
    '--contains --no-contains --merged --no-merged --points-at --sort --format': 'text',
  })
  const start = args.findIndex((arg) => !/^(?:-[alv]+|--all|--list|--show-current)$/.test(arg))
  if (start > 0 && (has('-d') || doubtful)) call.analysis.found.command(['git', 'branch', ...args.slice(start)])
  return args.join() === '--show-current' ? `${NAME}\n` : undefined
}

const SUBCOMMANDS: Record<string, Subcommand> = {
  'diff log show whatchanged diff-tree diff-index diff-files range-diff reflog': history,
  shortlog,
  'blame annotate': blame,
  'format-patch': formatPatch,
  'fast-export fast-import': fastExport,
  'status check-ignore check-attr ls-tree remote switch': () => undefined,
  reset: (call, args) => void (args.some((arg) => arg.startsWith('--pathspec-fr')) && take(call, args, PATHS_FILE)),
  'add stage': (call, args) => plain(args.some((arg) => arg.startsWith('--pathspec-fr')) ? PATHS_FILE : {})(call, args),
  'commit tag merge notes': plain({ '-F --file -t --template --pathspec-from-file': 'read' }),
  'bugreport diagnose mailsplit': plain({ '-o --output-directory': 'write' }),
  'read-tree': plain({ '--index-output': 'write' }),
  'interpret-trailers': (call, args) =>
    plain({ '--trailer': 'text' }, args.some((arg) => arg.startsWith('--in')) ? 'edit' : 'read')(call, args),
  stash(call, args) {
    if (/^(?:show|list)$/.test(args[0] ?? '')) return history(call, args)
    const top = topLevel(call) ?? '.'
    if (args.some((arg) => /^-[a-z]*a|^--al/.test(arg))) removeIgnored(call, top)
    if (args.some((arg) => /^-[a-z]*[au]|^--(?:al|inc)/.test(arg))) removeUntracked(call, top)
    const { operands } = take(call, args, { ...MESSAGES, '--pathspec-from-file': 'names' })
    mention(call, operands)
    if (/^(?:push$|-)/.test(args[0] ?? '')) changeTracked(call, operands.slice(args[0] === 'push' ? 1 : 0))
    return undefined
  },
  'rev-parse': (call, args) => {
    if (args.join() !== '--show-toplevel') return naming(/^--(?:short(?:=\d+)?|abbrev-ref|verify|quiet)$/)(call, args)
    const top = topLevel(call)
    return top && `${top}\n`
  },
  'merge-base describe symbolic-ref': naming(/^--(?:tags|abbrev=\d+|short|always|fork-point)$/),
  'rev-list': (call, args) =>
    history(call, args) ?? naming(/^--(?:count|reverse|max-parents=\d|max-count=\d+)$|^-n?\d*$/)(call, args),
  branch,
  'checkout checkout-index restore': restore,
  rm(call, args) {
    const given = take(call, args, { '--cached': 'flag', '--pathspec-from-file': 'names' })
    const specs = given.has('--cached') ? [] : given.operands
    changeTracked(call, specs.filter(isPattern))
    for (const spec of specs) if (!isPattern(spec)) useAs(call, 'remove-tree', spec)
    return undefined
  },
  'merge-file': (call, args) => plain({ '-L': 'text' }, args.includes('-p') ? 'read' : 'edit')(call, args),
  mv: (call, args) => void move(call, take(call, args, {})),
  clean(call, args) {
    const given = take(call, args, { '-n --dry-run': 'flag', '-x -X': 'flag', '-e --exclude': 'text' })
    const specs = given.operands.length > 0 ? given.operands : ['.']
    if (given.has('-n')) return undefined
    changeTracked(call, specs)
    for (const spec of specs) removeUntracked(call, spec)
    if (given.has('-x')) for (const spec of specs) removeIgnored(call, spec)
    return undefined
  },
  apply(call, args) {
    const given = take(call, args, {
      '-p': 'text',
      '--directory': 'text',
      '--check --stat --numstat --summary --cached': 'flag',
      '--apply': 'flag',
      '--build-fake-ancestor': 'write',
      '--include --exclude --whitespace': 'text',
    })
    for (const file of given.operands.length > 0 ? given.operands : ['-']) {
      useAs(call, 'read', file)
      if (!given.has('--check') || given.has('--apply'))
        applyPatch(
          call,
          file,
          given.values('-p').at(-1) ?? '1',
          given
            .values('--directory')
            .map((each) => `${each}/`)
            .join(''),
        )
    }
    return undefined
  },
  grep(call, args) {
    const given = take(
      call,
      args,
      {
        '-e': 'text',
        '-f': 'read',
        '-O --open-files-in-pager': 'attached',
        '-A --after-context -B --before-context -C --context -m --max-count --max-depth --threads': 'text',
        '-l --name-only --files-with-matches': 'flag',
        '--no-index --no-exclude-standard': 'flag',
      },
      ['script'],
    )
    const listed = searchFiles(
      call,
      given.operands.slice(given.has('-e') || given.has('-f') ? 0 : 1),
      !given.has('--no-index'),
    )
    for (const pager of given.values('-O')) if (pager) call.script(`${pager} "$@"`, { args: [listed.trimEnd()] })
    return given.has('-l') ? listed : undefined
  },
  'ls-files'(call, args) {
    const given = take(call, args, {
      '-o --others': 'flag',
      '-i --ignored': 'flag',
      '-x --exclude': 'text',
      '-X --exclude-from': 'read',
    })
    if (
      hasHole(call.state.cwd) ||
      given.options.some(({ name }) => !/^(?:-[zcmo]|--(?:cached|modified|others|exclude-standard))$/.test(name))
    )
      return undefined
    const settings = given.has('-o') && !given.has('--exclude-standard') ? { ignoreFiles: [] } : {}
    if (given.operands.some((spec) => /^[:/]|\.\./.test(spec) || hasHole(spec))) return undefined
    return `${call.analysis.list([{ root: call.state.cwd, selection: pathspecs(call, given.operands, settings) }], call.state.cwd)}\n`
  },
  push(call, args) {
    // `+main` forces as surely as `-f` does.
    if (args.some((arg) => /^(?:\+|--force$|-[a-z]*f)/.test(arg))) call.aliases.push(['push', ...args, '-f', '--force'])
    take(call, args, { '--receive-pack --exec': 'script', '-o --push-option': 'text' })
    return undefined
  },
  'fetch pull ls-remote': plain({ '--upload-pack --exec': 'script' }, 'text'),
  clone(call, args) {
    const given = take(call, args, {
      '-u --upload-pack': 'script',
      '-c --config': 'text',
      '-b --branch --depth -o --origin --filter -j --jobs --shallow-since --shallow-exclude --server-option': 'text',
      '--reference --template': 'read',
      '--separate-git-dir': 'write',
    })
    for (const setting of given.values('-c')) applySetting(call, ...splitSetting(setting))
    const [source = '', folder = path.basename(source).replace(/\.git$/, '')] = given.operands
    mentionFiles(call, [source], 'mention')
    useFile(call, 'write', folder)
    return undefined
  },
  init: plain({ '--initial-branch': 'text', '--template': 'read', '--separate-git-dir': 'write' }, 'write'),
  worktree(call, args) {
    const [action = '', ...paths] = take(call, args, { '-b -B --reason': 'text' }).operands
    if (/^(?:add|remove|move)$/.test(action))
      for (const folder of paths.slice(0, action === 'move' ? 2 : 1)) useFile(call, 'write', folder)
    return undefined
  },
  archive: plain({ '-o --output': 'write', '--exec': 'script', '--add-file': 'read', '--prefix --format': 'text' }),
  bundle: (call, args) =>
    void (args[0] === 'create' && useAs(call, 'write', args.slice(1).find((arg) => !/^-./.test(arg)) ?? '')),
  'rebase difftool': plain({ '-x --exec --extcmd': 'script' }),
  'filter-branch': plain({
    '--env-filter --tree-filter --index-filter --parent-filter --msg-filter --commit-filter --tag-name-filter --setup':
      'script',
  }),
  bisect: (call, [action, ...words]) => (action === 'run' ? void call.run(words) : undefined),
  submodule: (call, args) =>
    void (
      args.includes('foreach') &&
      call.script(
        args
          .slice(args.indexOf('foreach') + 1)
          .filter((arg, at) => at > 0 || !arg.startsWith('--'))
          .join(' '),
      )
    ),
  config(call, args) {
    const given = take(call, args, { '-f --file': 'text', '--type --default': 'text' })
    const [key = '', value] = given.operands[0] === 'set' ? given.operands.slice(1) : given.operands
    const sets = value !== undefined && key !== 'get' && !args.some((arg) => arg.startsWith('--get'))
    for (const file of given.values('-f'))
      useAs(call, sets || args.some((arg) => /unset|-section|^-e|edit/.test(arg)) ? 'edit' : 'read', file)
    if (sets) applySetting(call, key, value)
    return undefined
  },
}

const splitSetting = (setting: string): [key: string, value: string] => {
  const [key = '', ...value] = setting.split('=')
  return [key, value.join('=')]
}

export const git: Program = (call) => {
  const kept: string[] = []
  let at = 0
  for (; call.args[at]?.startsWith('-'); at++) {
    const word = call.args[at] as string
    const [name, attached] = splitSetting(word)
    const value = WITH_VALUE.test(word) ? (call.args[++at] ?? '') : attached
    if (name === '-C' || name === '--work-tree') useAs(call, 'folder', value)
    if (name === '--git-dir') useAs(call, 'read', value)
    if (name === '-c') applySetting(call, ...splitSetting(value))
    if (name === '--config-env' || (name === '--exec-path' && value) || mayBeFlag(word) || value.includes(WORDS))
      call.script(TEXT)
    if (name !== '-C' && !HARMLESS.test(word)) kept.push(...(WITH_VALUE.test(word) ? [word, value] : [word]))
  }
  const [name = '', ...args] = call.args.slice(at)
  if (hasHole(name)) call.script(TEXT)
  if (kept.length > 0 && name) call.aliases.push([name, ...args])
  call.args = [...kept, ...call.args.slice(at)]
  const subcommand = entryFor(SUBCOMMANDS, name) ?? plain()
  const printed = subcommand(call, args)
  return kept.length === 0 && at === 0 ? printed : undefined
}
