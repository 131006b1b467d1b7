import type { IncomingMessage } from 'node:http'
import { CapchainError } from '../../../core/errors.js'
import { quote } from '../../../core/quote.js'
import { bearerChallenge, joinScopes } from './challenge.js'
import { LOGIN_COMMAND, type SignIn, type SignInFile } from './sign-in-file.js'

const MOST_HIDDEN = 8
/** Replacing a shorter one could change other text. */
const SHORTEST_HIDDEN = 16
const PLAIN_SCOPES = /^[\w .:/-]{1,400}$/

/** A guard's access token for one server. The file is read for each request, so signing in or out needs no restart. */
export class AccessTokens {
  readonly #file: SignInFile
  readonly #recent = new Set<string>()
  #renewal: Promise<void> | undefined

  constructor(file: SignInFile) {
    this.#file = file
  }

  /** As it is, though it may have expired. */
  stored(): string | undefined {
    return this.#noted(this.#file.read()?.tokens?.access)
  }

  /** Renewed first, if it is near its end. */
  async current(): Promise<string | undefined> {
    const { access, refreshAt = Infinity, expiresAt = Infinity } = this.#file.read()?.tokens ?? {}
    if (access === undefined || Date.now() < refreshAt) return this.#noted(access)
    return this.replace(access).catch((error) => {
      if (Date.now() < expiresAt) return this.stored()
      throw error
    })
  }

  /** Whatever follows `stale`: a new token, or one that another guard has got meanwhile. */
  async replace(stale: string): Promise<string | undefined> {
    while (this.#renewal) {
      await this.#renewal
      if (this.stored() !== stale) return this.stored()
    }
    this.#renewal = this.#file
      .locked(() => this.#renew(stale))
      .finally(() => {
        this.#renewal = undefined
      })
    await this.#renewal
    return this.stored()
  }

  /** A server may quote the token that it was sent, as in an error. */
  hideIn(text: string): string {
    return [...this.#recent].reduce((rest, token) => rest.replaceAll(token, '[access token]'), text)
  }

  /** What the person must do about this answer of the server's, if signing in would help. */
  refusalOf({ statusCode: status, headers }: IncomingMessage): CapchainError | undefined {
    const challenge = bearerChallenge(headers['www-authenticate'])
    const lacksScope = status === 403 && challenge?.error === 'insufficient_scope'
    if (status !== 401 && !lacksScope) return undefined
    const signIn = this.#file.read()
    if (!signIn && !challenge) return undefined
    const { server, loginCommand } = this.#file
    // The path of a server that may not use OAuth could be its key.
    const command = signIn || challenge?.metadataUrl ? loginCommand : LOGIN_COMMAND
    const scope = joinScopes(signIn?.scope, challenge?.scope) ?? ''
    const wider = lacksScope && PLAIN_SCOPES.test(scope) ? ` --scope ${quote(scope)}` : ''
    const what = lacksScope ? 'needs a sign-in with more scopes' : stateOf(signIn)
    return new CapchainError(
      'sign_in_needed',
      `The MCP server at ${new URL(server).origin} ${what}`,
      `The call did not run. Tell the person; in a terminal in this project, they can run: ${command}${wider}`,
    )
  }

  async #renew(stale: string): Promise<void> {
    const signIn = this.#file.read()
    if (signIn?.tokens?.access !== stale) return
    const { renewTokens } = await import('./token-endpoint.js')
    const tokens = await renewTokens(signIn).catch((error: CapchainError) => {
      if (error.code === 'sign_in_needed') return undefined
      const suggestion = `The call did not run. If this goes on, the person can run: ${this.#file.loginCommand}`
      throw new CapchainError(error.code, `The sign-in could not be renewed. ${error.message}`, suggestion)
    })
    this.#file.write({ ...signIn, tokens })
  }

  #noted(token: string | undefined): string | undefined {
    if (token !== undefined && token.length >= SHORTEST_HIDDEN) this.#recent.add(token)
    if (this.#recent.size > MOST_HIDDEN) this.#recent.delete([...this.#recent][0] as string)
    return token
  }
}

const stateOf = (signIn: SignIn | undefined): string =>
  signIn ? (signIn.tokens ? 'refused a fresh token' : 'needs a new sign-in, as the last has ended') : 'needs a sign-in'
