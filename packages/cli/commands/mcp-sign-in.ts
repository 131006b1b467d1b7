import * as signIns from '../../hosts/mcp/oauth/login.js'
import { SignInFile } from '../../hosts/mcp/oauth/sign-in-file.js'
import { openWorkspace } from '../command.js'
import { printPlain } from '../output.js'
import { webAddress } from './listening.js'
import type { McpOptions } from './mcp.js'

export async function login(
  options: McpOptions & Omit<signIns.LoginOptions, 'clientSecret' | 'onLink'>,
): Promise<void> {
  const { file, url } = subjectOf(options)
  const { server, authorizationServer, scope, grant, tokens } = await signIns.login(file, url, {
    ...options,
    clientSecret: process.env.CAPCHAIN_CLIENT_SECRET,
    // It is not passed to a browser, whose command line any process can read.
    onLink(link, receiver, redirectUri) {
      const lines = [
        `To sign in, open this link in a browser on this machine:\n\n  ${link}\n`,
        `What you grant at ${link.origin} goes to ${receiver}, for ${file.server}.`,
        'Stop if the page asks for access to some other service.',
        ...(options.clientId ? [`The client must have the redirect address ${redirectUri}.`] : []),
      ]
      console.error(lines.join('\n'))
    },
  })
  const renews = grant === 'client_credentials' || tokens?.refresh !== undefined
  printPlain(options, { server, issuer: authorizationServer.issuer, scope, renews }, () => [
    `This project is signed in to ${server}${scope ? `, for: ${scope}` : ''}`,
    ...(renews ? [] : ['No refresh token came, so you will have to sign in again when the token ends.']),
  ])
}

export async function logout(options: McpOptions): Promise<void> {
  const { file } = subjectOf(options)
  const { wasSignedIn, revoked } = await signIns.logout(file)
  printPlain(options, { server: file.server, wasSignedIn, revoked }, () => [
    `This project ${wasSignedIn ? 'is signed out of' : 'was not signed in to'} ${file.server}`,
    ...(wasSignedIn && !revoked ? ['The server did not confirm the revocation. End its access in your account.'] : []),
  ])
}

function subjectOf(options: McpOptions): { file: SignInFile; url: URL } {
  const url = webAddress('--url', options.url ?? '')
  // Opening it shows that the project is set up here.
  const workspace = openWorkspace(options)
  workspace.close()
  return { file: new SignInFile(workspace.location, url), url }
}
