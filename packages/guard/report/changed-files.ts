// Finds the files that a command's programs changed, which its text cannot tell. It reads names and times, no content.
// The times are the disk's, so this uses the real clock and not the workspace's.
import fs from 'node:fs'
import path from 'node:path'
import { ObservedCache } from '../../accesses/files/observed.js'
import { fileName, isInside } from '../../accesses/files/real-path.js'
import { copiesOf } from '../../accesses/files/worktrees.js'
import { GIT_IGNORE_FILES, ignoreFiles } from '../../accesses/search/ignore-files.js'
import { walk } from '../../accesses/search/walk.js'
import { attempt } from '../../core/errors.js'
import { Commands, type WatchedCommand } from '../../store/commands.js'
import { MAIN } from '../agents/records.js'
import type { Workspace } from '../workspace/workspace.js'

/** Only this many names are looked at, nearest the top first, so that a large tree costs no more than a small one. */
export const MOST_NAMES = 10_000
/** Hosts stop a command after ten minutes. One whose end is never heard of must not cast doubt on others for ever. */
const LONGEST_MS = { foreground: 15 * 60_000, background: 12 * 3600_000 }
const FILES_PER_ENTRY = 1000
const SKIPPED = ['.git', 'node_modules']

interface Start extends Pick<WatchedCommand, 'session' | 'call' | 'agent' | 'auditKey' | 'isBackground'> {
  readonly cwd: string | undefined
}

export function watchCommand(workspace: Workspace, { cwd, ...command }: Start): void {
  const { store, location } = workspace
  const copies = copiesOf(location.root)
  const folder = copies.find((copy) => cwd !== undefined && isInside(fileName(cwd), copy)) ?? fileName(location.root)
  const { files } = listFiles(folder, copies)
  const started = Date.now()
  const until = started + LONGEST_MS[command.isBackground ? 'background' : 'foreground']
  store.db.quickTransaction(() => new Commands(store.db).add({ ...command, folder, started, until }, files))
}

/** Logs what changed while a command ran. */
export function recordChanges(workspace: Workspace, command: WatchedCommand): void {
  const { db, agents } = workspace.store
  const commands = new Commands(db)
  const now = Date.now()
  const before = db.quickTransaction(() => {
    const main = agents.inSession(command.session, MAIN)
    if (main && !main.isWatched) agents.save({ ...main, isWatched: true })
    return commands.end(command, now)
  })
  if (!before) return
  const { files, isPartial } = listFiles(command.folder, copiesOf(workspace.location.root))
  const changes = [...new Set([...files, ...before])].flatMap((file) => changeOf(command, file) ?? [])
  const groups = groupedByOthers(changes, commands.alongside(command))
  if (groups.length === 0 && isPartial) groups.push({ alongside: [], files: [] })
  if (groups.length > 0) db.quickTransaction(() => groups.map((group) => record(workspace, command, group, isPartial)))
}

interface Listing {
  readonly files: readonly string[]
  readonly isPartial: boolean
}

const MOST_LISTINGS = 4
const listings = new ObservedCache<Listing>(MOST_LISTINGS)

/** Leaves out the folders that git ignores, and the project's other worktrees. */
const listFiles = (folder: string, copies: readonly string[]): Listing =>
  listings.get(JSON.stringify([folder, copies]), () => walkFiles(folder, copies))

function walkFiles(folder: string, copies: readonly string[]): Listing {
  const isIgnored = ignoreFiles(folder, GIT_IGNORE_FILES)
  const files: string[] = []
  let names = 0
  walk(
    folder,
    {
      enters: (entry) =>
        !SKIPPED.includes(entry.name) && !copies.includes(`${folder}/${entry.path}`) && !isIgnored(entry),
      includes: () => true,
    },
    (entry) => {
      if (++names > MOST_NAMES) return 'stop'
      if (entry.type !== 'folder') files.push(entry.path)
      return undefined
    },
  )
  return { files, isPartial: names > MOST_NAMES }
}

interface Change {
  readonly file: string
  /** Unknown for a file that was removed. */
  readonly time?: number
}

/** By the time of the last change to its status, which a program cannot set back as it can the time of writing. */
function changeOf({ folder, started, until }: WatchedCommand, file: string): Change | undefined {
  const time = attempt(() => fs.lstatSync(path.join(folder, file)))?.ctimeMs
  if (time === undefined) return { file }
  return time >= started && time <= until ? { file, time } : undefined
}

interface Group {
  readonly alongside: readonly string[]
  readonly files: string[]
}

function groupedByOthers(changes: readonly Change[], others: readonly WatchedCommand[]): Group[] {
  const groups: Group[] = []
  for (const { file, time } of changes) {
    const running = others.filter(({ started, until }) => time === undefined || (started <= time && time <= until))
    const alongside = [...new Set(running.map(({ agent }) => agent))]
    const group = groups.findLast((each) => each.alongside.join() === alongside.join())
    if (group && group.files.length < FILES_PER_ENTRY) group.files.push(file)
    else groups.push({ alongside, files: [file] })
  }
  return groups
}

function record(workspace: Workspace, command: WatchedCommand, { alongside, files }: Group, isPartial: boolean): void {
  const count = `${files.length} file${files.length === 1 ? '' : 's'}`
  const doubt = alongside.length > 0 ? ", and another agent's" : ''
  const bound = isPartial ? `. Only ${MOST_NAMES} names were looked at` : ''
  workspace.record({
    event: 'change',
    decision: 'allow',
    reason: `${count} changed during its command${doubt}${bound}`,
    agent: command.agent,
    accesses: files.map((file) => `write file:${file}`),
    call: command.auditKey,
    // Anyone, the person too, may have changed a file during a command that ran on in the background.
    alongside: alongside.length > 0 || command.isBackground ? alongside : undefined,
    partial: isPartial || undefined,
  })
}
