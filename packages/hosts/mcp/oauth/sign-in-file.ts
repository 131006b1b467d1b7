import fs from 'node:fs'
import path from 'node:path'
import { z } from 'zod'
import { sha256Hex } from '../../../core/bytes.js'
import { CapchainError } from '../../../core/errors.js'
import { quote } from '../../../core/quote.js'
import type { Location } from '../../../guard/doors.js'
import { onDisk, tooNew } from '../../../store/file-fault.js'
import { withFileLock } from '../../../store/file-lock.js'
import { readJson, writeAtomically } from '../../../store/files.js'
import { fieldsOf } from '../message.js'

const VERSION = 1
/** Longer than the requests that a holder of the lock makes. */
const LOCK_WAIT_MS = 75_000

const SIGN_IN = z.object({
  server: z.string(),
  /** What the tokens are for, as the server's metadata spells it. */
  resource: z.string(),
  /** As found at sign-in. It is never looked up again, so the server cannot send the refresh token elsewhere. */
  authorizationServer: z.object({
    issuer: z.string(),
    token_endpoint: z.string(),
    revocation_endpoint: z.string().optional(),
    id_token_signing_alg_values_supported: z.array(z.string()).optional(),
  }),
  client: z.object({ id: z.string(), secret: z.string().optional(), sendsSecretInBody: z.boolean() }),
  grant: z.enum(['authorization_code', 'client_credentials']),
  scope: z.string().optional(),
  /** Absent once the sign-in has ended. Times are milliseconds since 1970. */
  tokens: z
    .object({
      access: z.string(),
      refresh: z.string().optional(),
      refreshAt: z.number().optional(),
      expiresAt: z.number().optional(),
    })
    .optional(),
})

export type SignIn = z.infer<typeof SIGN_IN>
export type Tokens = NonNullable<SignIn['tokens']>

/** Without the query, which can hold a key. */
export const serverOf = (url: URL): string => url.origin + url.pathname

/** For an address that must not be shown. */
export const LOGIN_COMMAND = 'capchain mcp login --url URL'

/** One project's sign-in to one server. No other project gets it, since another has another policy. */
export class SignInFile {
  readonly server: string
  readonly loginCommand: string
  readonly #file: string

  constructor({ state }: Pick<Location, 'state'>, url: URL) {
    this.server = serverOf(url)
    this.loginCommand = url.search ? LOGIN_COMMAND : `capchain mcp login --url ${quote(this.server)}`
    // A query can choose the tenant, or the server behind a gateway, so each has its own sign-in.
    this.#file = path.join(state, 'sign-ins', `${sha256Hex(this.server + url.search).slice(0, 32)}.json`)
  }

  read(): SignIn | undefined {
    if (!fs.existsSync(this.#file)) return undefined
    const remedy = `In a terminal, run: ${this.loginCommand}`
    const content = fieldsOf(readJson(this.#file, 'sign_in_needed', remedy))
    if (Number(content.version) > VERSION) throw tooNew(this.#file)
    const { data } = SIGN_IN.safeParse(content)
    if (content.version === VERSION && data?.server === this.server) return data
    throw new CapchainError('sign_in_needed', `${this.#file} is damaged`, remedy)
  }

  /** For a command that replaces or removes the file, and so mends a damaged one. */
  readIfWhole(): SignIn | undefined {
    try {
      return this.read()
    } catch (error) {
      if (error instanceof CapchainError && error.code === 'sign_in_needed') return undefined
      throw error
    }
  }

  /** Every change is made under this lock. A server may end the whole sign-in if a refresh token is used twice. */
  locked<Result>(work: () => Promise<Result>): Promise<Result> {
    return withFileLock(`${this.#file}.lock`, LOCK_WAIT_MS, work)
  }

  write(signIn: SignIn): void {
    writeAtomically(this.#file, `${JSON.stringify({ version: VERSION, ...SIGN_IN.parse(signIn) }, null, 2)}\n`, 0o600)
  }

  remove(): void {
    onDisk('write', this.#file, () => fs.rmSync(this.#file, { force: true }))
  }
}
