// A level counts only once this machine has been seen to enforce it.
import fs from 'node:fs'
import path from 'node:path'
import type { Readable } from 'node:stream'
import { text } from 'node:stream/consumers'
import { CapchainError } from '../../core/errors.js'
import { CHOOSE_LESS } from '../backends/backend.js'
import type { Plan } from '../plan/plan.js'
import { type ConfiningLevel, confine } from './confine.js'
import { startLauncher } from './launcher.js'
import { ticketText } from './ticket.js'

const SCRIPT = 'echo x > open/file; echo x > closed; cat secret; echo finished'
const SECRET = 'not to be read'

const APPARMOR_SWITCH = '/proc/sys/kernel/apparmor_restrict_unprivileged_userns'
const APPARMOR_MEND =
  'AppArmor keeps bubblewrap from making namespaces. Allow that once: ' +
  `echo 'abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }' | sudo tee /etc/apparmor.d/bwrap && sudo apparmor_parser -r /etc/apparmor.d/bwrap`

function remedyFor(level: ConfiningLevel): string {
  if (level === 'partial')
    return 'Landlock needs Linux 5.13, with it switched on. Or choose less: capchain init --host claude-code --sandbox none'
  if (process.platform !== 'linux') return 'Choose the parser alone: capchain init --host claude-code --sandbox none'
  const isAppArmor = fs.existsSync(APPARMOR_SWITCH) && fs.readFileSync(APPARMOR_SWITCH, 'utf8').startsWith('1')
  const mend = isAppArmor
    ? APPARMOR_MEND
    : 'bubblewrap needs user namespaces, which most containers and other sandboxes forbid'
  return `${mend}. ${CHOOSE_LESS}`
}

const MOST_MS = 20_000

async function outputOf(built: string, cwd: string, ticket: string): Promise<[string, string]> {
  const env = { PATH: '/usr/bin:/bin:/run/current-system/sw/bin' }
  const { child, hand, dismiss } = startLauncher(built, ['/bin/sh', '-c', SCRIPT], { cwd, env, stdio: ['ignore'] })
  hand(ticket)
  dismiss()
  const timer = setTimeout(() => child.kill('SIGKILL'), MOST_MS)
  return Promise.all([text(child.stdout as Readable), text(child.stderr as Readable)]).finally(() =>
    clearTimeout(timer),
  )
}

/** Throws `no_sandbox`, with the mend, unless a write passes, a write fails and a secret stays unread. */
export async function selfTest(level: ConfiningLevel, stateHome: string, built: string): Promise<void> {
  fs.mkdirSync(stateHome, { recursive: true, mode: 0o700 })
  const cwd = fs.realpathSync(fs.mkdtempSync(path.join(stateHome, 'self-test-')))
  const [open, secret, runFolder] = [path.join(cwd, 'open'), path.join(cwd, 'secret'), path.join(cwd, 'run')]
  try {
    fs.mkdirSync(runFolder)
    fs.writeFileSync(secret, SECRET)
    const plan: Plan = {
      regions: [
        { path: '/', isFolder: true, permission: 'read' },
        { path: open, isFolder: true, permission: 'write' },
        { path: secret, isFolder: false, permission: 'none' },
      ],
      ...{ newFolders: [open], links: [], watched: [], rounding: [], allowance: { read: [], write: [] } },
      network: { isShared: false, origins: [] },
    }
    const confined = await confine(level, plan, { cwd, runFolder, built, env: {}, scratch: open, notes: [] })
    const [stdout, stderr] = await outputOf(built, cwd, ticketText({ confined, secrets: [] }))
    const faults = [
      !stdout.includes('finished') &&
        `it did not start (${stderr.split('\n')[0]?.replace(/^capchain: .*start: /, '')})`,
      !fs.existsSync(path.join(open, 'file')) && 'a granted write failed',
      fs.existsSync(path.join(cwd, 'closed')) && 'a forbidden write passed',
      stdout.includes(SECRET) && 'a denied file was read',
    ]
    const fault = faults.find(Boolean)
    if (fault)
      throw new CapchainError('no_sandbox', `The ${level} sandbox does not work here: ${fault}`, remedyFor(level))
  } finally {
    fs.rmSync(cwd, { recursive: true, force: true })
  }
}
