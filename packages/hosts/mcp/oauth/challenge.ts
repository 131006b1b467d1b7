/** What a server's `WWW-Authenticate: Bearer …` says (RFC 6750 and RFC 9728). */
export interface Challenge {
  readonly metadataUrl?: string | undefined
  readonly scope?: string | undefined
  readonly error?: string | undefined
}

const WORD = /([\w-]+)(?:[ \t]*=[ \t]*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?/g

/** The header may hold several challenges, each a scheme and then its parameters. */
export function bearerChallenge(header: string | null | undefined): Challenge | undefined {
  const schemes = new Map<string, Map<string, string>>()
  let parameters = new Map<string, string>()
  for (const [, name = '', quoted, bare] of (header ?? '').matchAll(WORD)) {
    const value = quoted?.replace(/\\(.)/g, '$1') ?? bare
    if (value !== undefined) parameters.set(name.toLowerCase(), value)
    else {
      parameters = new Map()
      schemes.set(name.toLowerCase(), parameters)
    }
  }
  const bearer = schemes.get('bearer')
  return (
    bearer && { metadataUrl: bearer.get('resource_metadata'), scope: bearer.get('scope'), error: bearer.get('error') }
  )
}

export const joinScopes = (...lists: readonly (string | undefined)[]): string | undefined =>
  [...new Set(lists.flatMap((list) => list?.split(' ') ?? []))].filter(Boolean).join(' ') || undefined
