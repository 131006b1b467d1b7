// A ticket tells the launcher (perl/launcher.pl) how to run one command. It is a list of keys and values, each ended by
// a NUL, which no path, argument or variable can hold. The last key is `end`, so that a ticket which was cut short is known.
import { CapchainError } from '../../core/errors.js'
import type { Confinement } from '../backends/backend.js'
import type { Link } from '../plan/plan.js'

const VERSION = '2'

/** Shown after a failed command whose output matches. */
export interface Note {
  /** A regular expression that Perl and JavaScript read alike. */
  readonly when: string
  readonly text: string
}

export interface Confined extends Confinement {
  readonly runFolder: string
  readonly scratch: string
  readonly unset: readonly string[]
  readonly watched: readonly Link[]
  readonly notes: readonly Note[]
}

export interface Launch {
  /** Absent for a command that runs with all of the user's rights. */
  readonly confined?: Confined | undefined
  /** Masked in its output. */
  readonly secrets: readonly string[]
}

type Fields = Readonly<Record<string, string | readonly string[] | undefined>>

/** `more` is for whoever picks the ticket. */
export function ticketText({ confined, secrets }: Launch, more: Fields = {}): string {
  const namespaces = confined?.namespaces
  const fields: Fields = {
    version: VERSION,
    ...more,
    secret: secrets,
    ...(confined && {
      folder: confined.runFolder,
      scratch: confined.scratch,
      proxy: confined.proxy,
      port: confined.ports?.map(String),
      wrapper: confined.wrapper,
      grant: confined.grants?.flat(),
      expect: confined.expect,
      set: Object.entries(confined.env ?? {}).flat(),
      unset: confined.unset,
      watch: confined.watched.flatMap(({ path, target }) => [path, target]),
      note: confined.notes.flatMap(({ when, text }) => [when, text]),
    }),
    ...(namespaces && {
      init: namespaces.init,
      name: namespaces.name,
      mount: namespaces.mounts.flat(),
      syscall: namespaces.syscalls.map(String),
      through: namespaces.through,
      cwd: namespaces.cwd,
    }),
  }
  let text = ''
  for (const [key, values = []] of Object.entries(fields)) {
    for (const value of typeof values === 'string' ? [values] : values) {
      if (value.includes('\0')) throw new CapchainError('malformed', 'A command or a path holds a NUL')
      text += `${key}\0${value}\0`
    }
  }
  return `${text}end\0\0`
}
