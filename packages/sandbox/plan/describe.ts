import path from 'node:path'
import { isInside } from '../../accesses/files/real-path.js'
import type { Permission, Plan, Rounding } from './plan.js'

const HEADINGS: readonly (readonly [Permission, string])[] = [
  ['write', 'Can read and write'],
  ['read', 'Can only read'],
  ['none', 'Cannot read'],
]

/** A plan in words. Paths in the project are shown from its root. */
export function describePlan({ regions, network, allowance, rounding }: Plan, root: string): string[] {
  const short = (file: string): string => (isInside(file, root) ? `./${path.relative(root, file)}` : file)
  const section = (heading: string, items: readonly string[]): string[] =>
    items.length > 0 ? ['', `${heading}:`, ...items.map((item) => `  ${item}`)] : []
  const isExtra = (file: string, permission: Permission): boolean =>
    permission !== 'none' && allowance[permission].includes(file)
  const files = HEADINGS.flatMap(([wanted, heading]) =>
    section(
      heading,
      regions
        .filter(({ permission }) => permission === wanted)
        .map(({ path, isFolder }) => {
          const name = isFolder ? short(path).replace(/\/?$/, '/') : short(path)
          return isExtra(path, wanted) ? `${name}  (allowance)` : name
        }),
    ),
  )
  const hosts = network.isShared
    ? ['any host']
    : network.origins.map(({ pattern, except }) =>
        except.length > 0 ? `${pattern}, but not ${except.join(', ')}` : pattern,
      )
  const rounded = (direction: Rounding['direction']): string[] => {
    const all = rounding.filter((each) => each.direction === direction)
    const resourcesOf = (effect: string): string[] =>
      all.filter((each) => each.effect === effect).map(({ resource }) => resource.replace(`file:${root}/`, 'file:'))
    return [...new Set(all.map(({ effect }) => effect))].map((effect) => `${resourcesOf(effect).join(', ')}: ${effect}`)
  }
  return [
    'For any path, the longest entry that covers it holds.',
    ...files,
    ...section(
      'Can reach',
      hosts.length > 0 ? [...new Set(hosts)] : ['no host, but for the servers that it starts itself'],
    ),
    ...section('Wider than the token', rounded('wider')),
    ...section('Narrower than the token', rounded('narrower')),
  ]
}
