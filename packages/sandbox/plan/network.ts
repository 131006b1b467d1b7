import { UNNAMED_PART, url } from '../../core/rules/kinds/url.js'
import { type Rule, SCOPE_BITS } from '../../core/rules/rule.js'
import type { Network, Origin, Rights, Rounding } from './plan.js'

const originOf = (pattern: string): string => pattern.replace(/(?<=:\/\/[^/]*)\/.*/, '')
const urlRules = (rules: readonly Rule[]): Rule[] => rules.filter(({ kind }) => kind === 'url')

/** Under TLS only the host and port can be seen, so paths, and reading against writing, stay with the parser. */
export function planNetwork(rights: Rights): { network: Network; rounding: Rounding[] } {
  const [allow, deny] = [urlRules(rights.allow), urlRules(rights.deny)]
  // A rule could spell out the usual sample of a wildcard, and would then pass for a grant of all that it stands for.
  const anyName = `x${crypto.randomUUID().replaceAll('-', '')}`
  const grants = (pattern: string): boolean => {
    const sample = url.sample(pattern).replaceAll(UNNAMED_PART, anyName)
    return (['read', 'write'] as const).some((scope) => rights.grants(scope, `url:${sample}`))
  }
  const stopsReading = ({ scopes }: Rule): boolean => (scopes & SCOPE_BITS.read) !== 0
  const holes = [
    ...deny.flatMap((rule) => rule.patterns.filter((pattern) => stopsReading(rule) || !grants(pattern))),
    ...allow.flatMap(({ except = [] }) => except),
  ]
  const wider = (pattern: string, effect: string): Rounding => ({
    direction: 'wider',
    resource: `url:${pattern}`,
    effect,
  })

  if (['https://*', 'http://*', '*'].some(grants)) {
    const rounding = ['*', ...new Set(holes)].map((pattern) =>
      wider(pattern, 'the token allows any host, so programs share the network, loopback included'),
    )
    return { network: { isShared: true }, rounding }
  }

  // A task's `only` is a deny, whose exceptions are what is left.
  const named = [...allow.flatMap(({ patterns }) => patterns), ...deny.flatMap(({ except = [] }) => except)]
  const granted = [...new Set(named)].filter(grants)
  const origins = granted.map((pattern): Origin => {
    const isWithin = (hole: string): boolean =>
      hole === originOf(hole) && !url.matcher(hole, 'broad')(url.sample(pattern))
    return { pattern: originOf(pattern), except: [...new Set(holes.filter(isWithin))] }
  })
  const rounding = [...new Set([...granted, ...holes])]
    .filter((pattern) => pattern !== originOf(pattern))
    .map((pattern) => wider(pattern, 'programs are held to hosts and ports, not to paths'))
  return { network: { isShared: false, origins }, rounding }
}

const SCHEMES = ['https', 'http', 'wss', 'ws']

/** `host` is spelled as in a canonical URL. */
export function mayConnect(origins: readonly Origin[], host: string, port: number): boolean {
  return origins.some(({ pattern, except }) => {
    const own = /^[a-z][^:]*/.exec(pattern)?.[0]
    const schemes = own ? [own] : SCHEMES
    // A pattern without a port means its scheme's usual one, which for `ssh://` no URL spells out.
    const names = schemes.map((scheme) =>
      scheme === 'ssh' && port === 22 && !/:[\d*]+$/.test(pattern) ? `ssh://${host}/` : `${scheme}://${host}:${port}/`,
    )
    const isDenied = (name: string): boolean => except.some((hole) => url.matcher(hole, 'broad')(name))
    return names.some(url.matcher(pattern, 'narrow')) && !names.some(isDenied)
  })
}
