import { z } from 'zod'
import { parseDuration } from '../core/duration.js'
import { invalidInput } from '../core/errors.js'
import { secureUrl } from '../core/secure-url.js'
import { isLabelText } from '../core/values.js'
import type { PolicyDocument } from './includes.js'
import { hintFor } from './likely.js'
import type { IdentityProvider, PersonRole } from './people.js'
import { duration, keys, list, named, value } from './shapes.js'
import type { Site } from './source.js'

const oneOrMore = <Item extends z.ZodType>(item: Item, error: string) =>
  z.union([item, z.array(item).min(1)], { error })

const personRole = keys({
  role: z.string(),
  when: named(oneOrMore(value, 'write a value, or a list of values')).describe(
    'Claims of the ID token, each with a value or several to choose from. All must hold.',
  ),
  ttl: duration.optional().describe("How long one exchange lasts. Default: the role's ttl."),
  max_uses: z.int().min(1).optional().describe("Allowed calls for all of one person's agents in this role."),
  per: duration.optional().describe('How often max_uses starts again. Default: never.'),
})

export const peopleKey = list(
  keys({
    issuer: z.string().describe("An OpenID Connect provider's URL, exactly as in its tokens."),
    audience: oneOrMore(z.string().min(1), 'write a client id, or a list of them').describe('Your client id there.'),
    roles: z.array(personRole).describe('The first that applies is given. If none does, the person is refused.'),
  }),
).describe('Whose OpenID Connect tokens may be exchanged, and for which roles.')

export function compilePeople(
  documents: readonly PolicyDocument[],
  roles: readonly string[],
): IdentityProvider[] | undefined {
  const seen = new Set<string>()
  const providers = documents.flatMap(({ data, site }) =>
    site.each('people', data.people, ({ issuer, audience, roles: entries }, at) => {
      at.at('issuer').attempt(() => assertIssuer(issuer))
      if (seen.has(issuer)) at.at('issuer').error(`${issuer} is listed twice`, 'Keep one entry for each issuer.')
      seen.add(issuer)
      const compiled = at.each('roles', entries, (entry, where) => personRoleOf(entry, roles, where))
      return { issuer, audiences: [audience].flat(), roles: compiled }
    }),
  )
  return providers.length > 0 ? providers : undefined
}

function assertIssuer(issuer: string): void {
  secureUrl(issuer)
  if (!isLabelText(issuer) || /[?#\s]|\/\.well-known\//.test(issuer)) {
    throw invalidInput('That is not an issuer', 'Write the "iss" of its tokens, such as https://id.example.com.')
  }
}

function personRoleOf(data: z.infer<typeof personRole>, roles: readonly string[], site: Site): PersonRole {
  const { role, when, max_uses: maxUses } = data
  if (!roles.includes(role)) site.at('role').error(`There is no role "${role}"`, hintFor(role, roles, 'roles'))
  if (when.size === 0) site.at('when').error('This names no claim', 'For everyone at the issuer, write: { sub: "*" }')
  if (data.per !== undefined && maxUses === undefined) site.at('per').error('"per" needs "max_uses"', 'Add it.')
  const [ttl, per] = (['ttl', 'per'] as const).map((key) => {
    const given = data[key]
    return given === undefined ? undefined : site.at(key).attempt(() => parseDuration(given))
  })
  return { role, when: [...when].map(([claim, values]) => [claim, [values].flat()]), ttl, maxUses, per }
}
