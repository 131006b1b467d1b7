import type { Environment } from '../../accesses/need.js'
import type { Workspace } from '../../guard/doors.js'
import type { Payload } from './payload.js'
import type { Reply } from './reply.js'

export interface HookRun {
  /** Opens the workspace. An event that needs none is answered even if that would fail. */
  readonly open: () => Workspace
  readonly env: Environment
  /** Refuse what would be put to the person. */
  readonly autoDeny: boolean
}

/** Translates one host's events into calls of the guard, and decisions into its replies. It decides nothing. */
export type Adapter = (payload: Payload, run: HookRun) => Promise<Reply>

/** Where a hook is installed. All but a project's own serve every project. */
export const SCOPES = ['project', 'user', 'plugin', 'managed'] as const
export type Scope = (typeof SCOPES)[number]

/** A shell line that runs the hook. */
export interface Line {
  readonly command: string
  /** Goes before it, and says how to mend things if the command is not there. */
  readonly check: string
}

/** One entry of a host's settings for each event. */
export type Entries = Readonly<Record<string, Payload>>

/** All that is particular to one coding agent. */
export interface Host {
  readonly adapter: () => Promise<Adapter>
  readonly title: string
  /** From the project's root. */
  readonly file: string
  /** From the user's home. Its hooks run in every project. */
  readonly userFile: string
  /** The host means this file to stay out of git. */
  readonly isPersonal?: boolean
  readonly allowsComments?: boolean
  /** Top-level keys that the host insists on. */
  readonly required?: Payload
  /** The project as a shell word, if the host starts its hooks elsewhere. */
  readonly folder?: string
  /** Other hosts load this file too, so its line names no host and the payload decides. */
  readonly isShared?: boolean
  /** It sets no variable for the project, and its `cwd` is the session's folder, which no agent can change. */
  readonly namesProjectAsCwd?: boolean
  /** How to say nothing, if silence would block. */
  readonly noObjection?: Reply
  /** The event that comes before each tool call. */
  readonly gate: string
  readonly entries: (line: Line) => Entries
  /** A call that reads this file, as the host would send it. */
  readonly sampleRead: (file: string, session: string) => Payload
  readonly next: string
  /** What the hook cannot enforce there, though a user would expect it to. */
  readonly caveat?: { readonly message: string; readonly suggestion: string }
  /** What would switch the hook off. Most of it cannot be seen from outside the host. */
  readonly switches: readonly string[]
  /** The keys in the hook's own file that do switch it off. */
  readonly switchedOffBy?: (settings: Payload) => string[]
}

/** Far above the hook's own 10 s, since most hosts let a call through on a time-out. */
export const TIMEOUT_SECONDS = 120

/** Hosts let a call through on any failure but status 2. */
export const closed = ({ check, command }: Line): string => `${check}; ${command} || exit 2`
/** For events that stop nothing. On `SubagentStop`, status 2 would even keep the agent going. */
export const quiet = ({ command }: Line): string => `${command} || exit 0`

export const group = (command: string, more?: Payload): Payload => ({
  hooks: [{ type: 'command', command, timeout: TIMEOUT_SECONDS, ...more }],
})
