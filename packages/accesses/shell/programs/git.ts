import path from 'node:path'
import { exists, realPath } from '../../files/disk.js'
import { type Call, doubtReading, type Program, takeOptions, useAs } from '../model/call.js'
import { mentionFiles, useFile } from '../model/files.js'
import { hasHole, mayBeFlag, NAME, NUMBER, TEXT, WORDS } from '../model/holes.js'
import { type Arguments, type OptionTable, parseOptions, type Role } from '../model/options.js'
import { pathOf } from '../model/paths.js'
import { entryFor } from '../model/table.js'
import { move } from './copiers.js'
import { blame, fastExport, formatPatch, history, shortlog } from './git-history.js'
import { branch, readsConfig, readsReflog, readsSymbolicRef, remote, tag } from './git-listings.js'
import {
  changeTracked,
  discardChanges,
  isPattern,
  mention,
  pathspecs,
  removeIgnored,
  removeUntracked,
  rewriteAll,
  searchFiles,
  topLevel,
} from './git-paths.js'
import { checkPushSetting, isBranch, noteBranch, push } from './git-push.js'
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
  checkPushSetting(call, key, value)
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
  if (given.has('-S') && !given.has('-W')) return
  if (given.operands.some((word) => /^\.\/?$/.test(word))) discardChanges(call, realPath(call.state.cwd))
  const paths = new Set(call.args.includes('restore') ? given.operands : args.slice(args.concat('--').indexOf('--')))
  changeTracked(
    call,
    given.operands.filter((word) => paths.has(word) || isPattern(word) || exists(pathOf(call, word))),
  )
}

/** It may give any file of the working tree other content. */
const rewriting =
  (subcommand: Subcommand): Subcommand =>
  (call, args) => {
    if (!args.includes('--quit') && !args.includes('-h') && !args.includes('--help')) rewriteAll(call)
    return subcommand(call, args)
  }

/** A new branch that starts here leaves the files alone. Any other brings its own. */
function switchBranch(call: Call, args: readonly string[]): void {
  const { operands, options, values } = parseOptions(args, {
    '-b -B -c -C --create --force-create': 'text',
    '--orphan --conflict': 'text',
  })
  const [created] = values('-b')
  const [first] = operands
  const isPath = (word: string) => isPattern(word) || exists(pathOf(call, word))
  const namesPaths =
    call.args[0] !== 'switch' &&
    (args.slice(0, -1).includes('--') || (created === undefined && operands.slice(1).length > 0))
  const mayBeBranch = first !== undefined && (!isPath(first) || isBranch(call, first))
  if (namesPaths) return
  if (options.some(({ name }) => /^(?:-f|--force|--discard-changes)$/.test(name))) discardChanges(call)
  if (
    mayBeBranch ||
    options.some(({ name }) => /^(?:-[fp]|--(?:force|discard-changes|patch|orphan))$/.test(name) && first === undefined)
  )
    rewriteAll(call)
  if (created !== undefined || mayBeBranch) noteBranch(call, created ?? (first as string).replace(/^origin\//, ''))
}

/** A remote's name stands for an address that the person chose. Any other address may be anybody's. */
function checkSource(call: Call, source: string): void {
  if (/[:/]/.test(source) && !/^(?:https:\/\/|git@)git(?:hub|lab)\.com[:/]/.test(source))
    doubtReading(call, 'an address')
}

/** A value that is one word cannot be a flag, however it starts. Only an option that we do not know could shift it. */
function settleValues(call: Call, args: readonly string[], { options }: Arguments): void {
  const words = [...call.args]
  const offset = words.length - args.length
  call.args = words
  for (const { isListed, role, at, value } of options) {
    if (!isListed) return
    if (role === 'text' && value === args[at] && value.startsWith(TEXT) && !value.includes(WORDS))
      words[offset + at] = NAME
  }
}

const commit: Subcommand = (call, args) => {
  const given = take(call, args, {
    ...MESSAGES,
    '-F --file -t --template --pathspec-from-file': 'read',
    '-a --all -s --sign --signoff -q --quiet -v --verbose --amend --no-edit --allow-empty --no-verify --no-ff --annotate':
      'flag',
  })
  mention(call, given.operands)
  settleValues(call, args, given)
}

const fetch = plain({ '--upload-pack --exec': 'script' }, 'text')

const SUBCOMMANDS: Record<string, Subcommand> = {
  'diff log show whatchanged diff-tree diff-index diff-files range-diff': history,
  reflog(call, args) {
    readsReflog(call, args)
    return history(call, args)
  },
  shortlog,
  'blame annotate': blame,
  'format-patch': formatPatch,
  'fast-export fast-import': fastExport,
  status: (call, args) => void call.parsed.push(parseOptions(args, { '-u': 'attached' })),
  'check-ignore check-attr ls-tree': () => undefined,
  remote(call, args) {
    remote(call, args)
    if (args.includes('show')) for (const word of args) checkSource(call, word)
    if (args.some((arg) => /^--mirror(?:=push)?$/.test(arg))) push(call, ['--mirror'])
  },
  switch: (call, args) => void switchBranch(call, args),
  checkout(call, args) {
    switchBranch(call, args)
    return restore(call, args)
  },
  reset(call, args) {
    if (args.some((arg) => arg.startsWith('--pathspec-fr'))) take(call, args, PATHS_FILE)
    if (args.some((arg) => arg.startsWith('--ha'))) discardChanges(call)
    if (args.some((arg) => /^--(?:ha|me|k)/.test(arg) || mayBeFlag(arg))) rewriteAll(call)
  },
  'add stage': (call, args) => plain(args.some((arg) => arg.startsWith('--pathspec-fr')) ? PATHS_FILE : {})(call, args),
  'commit notes': commit,
  tag: (call, args) => commit(call, args) ?? tag(call, args),
  merge: rewriting(commit),
  'cherry-pick revert am sparse-checkout mergetool filter-repo': rewriting(plain()),
  'bugreport diagnose mailsplit': plain({ '-o --output-directory': 'write' }),
  'read-tree'(call, args) {
    if (take(call, args, { '--index-output': 'write' }).has('-u')) rewriteAll(call)
  },
  'interpret-trailers': (call, args) =>
    plain({ '--trailer': 'text' }, args.some((arg) => arg.startsWith('--in')) ? 'edit' : 'read')(call, args),
  stash(call, args) {
    if (/^(?:show|list)$/.test(args[0] ?? '')) return history(call, args)
    const top = topLevel(call) ?? '.'
    if (args.some((arg) => /^-[a-z]*a|^--al/.test(arg))) removeIgnored(call, top)
    if (args.some((arg) => /^-[a-z]*[au]|^--(?:al|inc)/.test(arg))) removeUntracked(call, top)
    const { operands } = take(call, args, { ...MESSAGES, '--pathspec-from-file': 'names' })
    mention(call, operands)
    const specs = /^(?:push$|-)/.test(args[0] ?? '') ? operands.slice(args[0] === 'push' ? 1 : 0) : []
    changeTracked(call, specs)
    if (specs.length === 0 && /^(?:push$|save$|-|$)/.test(args[0] ?? '')) discardChanges(call)
    if (specs.length === 0 && !/^(?:drop|clear|create|store)$/.test(args[0] ?? '')) rewriteAll(call)
    return undefined
  },
  'rev-parse': (call, args) => {
    if (args.join() !== '--show-toplevel') return naming(/^--(?:short(?:=\d+)?|abbrev-ref|verify|quiet)$/)(call, args)
    const top = topLevel(call)
    return top && `${top}\n`
  },
  'symbolic-ref'(call, args) {
    readsSymbolicRef(call, args)
    return naming(/^--short$/)(call, args)
  },
  'merge-base describe': naming(/^--(?:tags|abbrev=\d+|short|always|fork-point)$/),
  'rev-list': (call, args) =>
    history(call, args) ?? naming(/^--(?:count|reverse|max-parents=\d|max-count=\d+)$|^-n?\d*$/)(call, args),
  branch,
  restore,
  'checkout-index': (call, args) =>
    (args.some((arg) => /^-\w*a|^--(?:all|stdin)/.test(arg)) ? rewriting(restore) : restore)(call, args),
  rm(call, args) {
    const given = take(call, args, { '--cached': 'flag', '--pathspec-from-file': 'names' })
    const specs = given.has('--cached') ? [] : given.operands
    changeTracked(call, specs.filter(isPattern))
    for (const spec of specs) if (!isPattern(spec)) useAs(call, 'remove-tree', spec)
  },
  'merge-file': (call, args) => plain({ '-L': 'text' }, args.includes('-p') ? 'read' : 'edit')(call, args),
  mv: (call, args) => void move(call, take(call, args, {})),
  clean(call, args) {
    const given = take(call, args, { '-n --dry-run': 'flag', '-x -X': 'flag', '-e --exclude': 'text' })
    const specs = given.operands.length > 0 ? given.operands : ['.']
    if (given.has('-n')) return
    changeTracked(call, specs)
    for (const spec of specs) removeUntracked(call, spec)
    if (given.has('-x')) for (const spec of specs) removeIgnored(call, spec)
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
  'push send-pack http-push': push,
  subtree: (call, args) => (args.includes('push') ? push(call, args.slice(-2)) : rewriting(plain())(call, args)),
  fetch,
  pull: rewriting(fetch),
  'ls-remote'(call, args) {
    const [source = ''] = take(call, args, { '--upload-pack --exec -u': 'script', '--sort': 'text' }).operands
    checkSource(call, source)
  },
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
  },
  init: plain({ '--initial-branch': 'text', '--template': 'read', '--separate-git-dir': 'write' }, 'write'),
  worktree(call, args) {
    const [action = '', ...paths] = take(call, args, { '-b -B --reason': 'text' }).operands
    if (/^(?:add|remove|move)$/.test(action))
      for (const folder of paths.slice(0, action === 'move' ? 2 : 1)) useFile(call, 'write', folder)
  },
  archive: plain({ '-o --output': 'write', '--exec': 'script', '--add-file': 'read', '--prefix --format': 'text' }),
  bundle: (call, args) =>
    void (args[0] === 'create' && useAs(call, 'write', args.slice(1).find((arg) => !/^-./.test(arg)) ?? '')),
  rebase: rewriting(plain({ '-x --exec': 'script' })),
  difftool(call, args) {
    const given = take(call, args, { '-x --extcmd': 'text', '--output': 'create' })
    mention(call, given.operands)
    // The tool is given an old copy of each file, and the file itself.
    for (const tool of given.values('-x'))
      call.script(`${tool} "$@"`, { args: ['/dev/null', searchFiles(call, given.operands, true).trimEnd()] })
  },
  'filter-branch': rewriting(
    plain({
      '--env-filter --tree-filter --index-filter --parent-filter --msg-filter --commit-filter --tag-name-filter --setup':
        'script',
    }),
  ),
  bisect(call, [action = '', ...words]) {
    if (!/^(?:log|terms|view|visualize)$/.test(action)) rewriteAll(call)
    return action === 'run' ? void call.run(words) : undefined
  },
  submodule(call, args) {
    const script = args.slice(args.indexOf('foreach') + 1).filter((arg, at) => at > 0 || !arg.startsWith('--'))
    if (args.includes('foreach')) call.script(script.join(' '))
    if (/^(?:update|deinit)$/.test(args.find((arg) => !arg.startsWith('-')) ?? '')) rewriteAll(call)
  },
  config(call, args) {
    const given = take(call, args, { '-f --file': 'text', '--type --default': 'text' })
    const [key = '', value] = given.operands[0] === 'set' ? given.operands.slice(1) : given.operands
    const sets = value !== undefined && key !== 'get' && !args.some((arg) => arg.startsWith('--get'))
    for (const file of given.values('-f'))
      useAs(call, sets || args.some((arg) => /unset|-section|^-e|edit/.test(arg)) ? 'edit' : 'read', file)
    if (sets) applySetting(call, key, value)
    readsConfig(call, args)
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
  // A global option that is kept must be granted as it stands.
  if (kept.length > 0) call.equivalents.length = 0
  return kept.length === 0 && at === 0 ? printed : undefined
}
