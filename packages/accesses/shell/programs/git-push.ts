import { textIn } from '../../files/disk.js'
import { type Call, countsAs, takeOptions } from '../model/call.js'
import { hasHole, NAME } from '../model/holes.js'
import { gitFile } from './git-paths.js'

/** No variable can have this name. */
const SWITCHED = 'switched branch'

/** Notes the branch that a command checks out, for a later push that names none. */
export function noteBranch(call: Call, branch: string): void {
  call.analysis.branches.add(hasHole(branch) || /^-|@/.test(branch) ? NAME : branch)
  call.facts.push({ name: SWITCHED, value: '' })
}

export const isBranch = (call: Call, name: string): boolean =>
  /^\w[\w/-]*$/.test(name) &&
  (gitFile(call, `refs/heads/${name}`) !== '' || gitFile(call, 'packed-refs').includes(`/${name}\n`))

function currentBranches(call: Call): string[] {
  const hasLeft = call.state.variables.get(SWITCHED)?.[0] === ''
  const onDisk = hasHole(call.state.cwd) ? NAME : /^ref: refs\/heads\/(.*)/.exec(gitFile(call, 'HEAD'))?.[1]
  return [...call.analysis.branches, ...(onDisk && !hasLeft ? [onDisk] : [])]
}

/** Where a push that names no branch goes. Settings may send a branch to its upstream, which has another name. */
function defaultRefspecs(call: Call): string[] {
  const { home } = call.analysis.place
  const config = [gitFile(call, 'config'), textIn(`${home}/.gitconfig`), textIn(`${home}/.config/git/config`)].join(
    '\n',
  )
  const branches = currentBranches(call)
  const upstreamOf = (branch: string) =>
    /^[^[]*?merge *= *(\S+)/.exec(config.split(`[branch "${branch}"]`)[1] ?? '')?.[1] ?? []
  return [
    ...branches,
    ...(/^\s*default *= *(?:upstream|tracking)/m.test(config) ? branches.flatMap(upstreamOf) : []),
    ...(/^\s*default *= *matching/m.test(config) ? [':'] : []),
    ...[...config.matchAll(/^\s*push *= *"?(\S*(?:refs\/|HEAD|:)[^\s"]*)/gm)].map(([, refspec]) => refspec as string),
  ]
}

function branchesOf(call: Call, refspec: string): string[] {
  const target = refspec.replace(/^.*:|^\+/s, '').replace(/^(?:refs\/)?heads\//, '')
  if (target === '' || target.includes('*')) return [NAME]
  return /^(?:HEAD|@)$/.test(target) ? currentBranches(call) : [target]
}

export function push(call: Call, args: readonly string[]): undefined {
  const given = takeOptions(
    call,
    { '--receive-pack --exec': 'script', '-o --push-option': 'text', '--repo': 'text' },
    {},
    [],
    args,
  )
  // Git takes any start of a long option.
  const has = (...names: string[]) =>
    given.options.some(({ name }) => names.some((full) => full === name || (name.length > 3 && full.startsWith(name))))
  const [remote = given.values('--repo').at(-1) ?? 'origin', ...named] = given.operands
  const refspecs = has('--all', '--branches', '--mirror')
    ? [':']
    : named.length > 0
      ? named
      : has('--tags')
        ? []
        : defaultRefspecs(call)
  const flags = [...new Set(args)].filter((arg) => arg.startsWith('-') && !hasHole(arg))
  if (has('-f', '--force', '--mirror') || refspecs.some((refspec) => refspec.startsWith('+')))
    flags.push('-f', '--force')
  if (has('-d', '--delete', '--mirror', '--prune') || refspecs.some((refspec) => /^\+?:./.test(refspec)))
    flags.push('-d', '--delete')
  const branches = refspecs.flatMap((refspec) =>
    hasHole(refspec.replace(/^.*:/s, '')) ? [] : branchesOf(call, refspec),
  )
  for (const words of [given.operands.filter((word) => !hasHole(word)), ...branches.map((branch) => [remote, branch])])
    countsAs(call, ['git', 'push', ...words, ...flags])
}

/** A setting can turn a later, plain push into one that overwrites or deletes. */
export function checkPushSetting(call: Call, key: string, value: string): void {
  if (/^remote\..*\.mirror$/i.test(key)) push(call, ['--mirror'])
  if (/^remote\..*\.push$/i.test(key)) push(call, [key.split('.')[1] as string, value])
}
