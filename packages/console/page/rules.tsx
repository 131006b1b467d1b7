import { useState } from 'preact/hooks'
import { Code } from './parts.js'
import { useShow } from './text.js'

const MOST_OF_A_KIND = 4

function groupBy<Item>(items: readonly Item[], keyOf: (item: Item) => string): Map<string, Item[]> {
  const groups = new Map<string, Item[]>()
  for (const item of items) {
    const key = keyOf(item)
    if (!groups.get(key)?.push(item)) groups.set(key, [item])
  }
  return groups
}

function partsOf(rule: string) {
  const [, scopes = 'claim', resource = rule] = /^([a-z,]+) (.*)$/s.exec(rule) ?? []
  const [pattern = ''] = resource.split(/ (?:except|where) /)
  return { scopes, resource, kind: resource.split(':', 1).join(), length: pattern.length }
}

/** Rules by scope. Of a long list it shows the shortest of each kind, which are the broadest, so `cmd:*` never hides. */
export function Rules({ rules, isWhole = false }: { rules: readonly string[]; isWhole?: boolean }) {
  const show = useShow()
  const [isUnfolded, setUnfolded] = useState(isWhole)
  const parts = [...new Set(rules)].map((rule) => partsOf(show(rule)))
  return (
    <dl class="rules">
      {[...groupBy(parts, ({ scopes }) => scopes)].map(([scopes, all]) => {
        const shown = [...groupBy(all, ({ kind }) => kind).values()].flatMap((ofKind) =>
          ofKind.toSorted((a, b) => a.length - b.length).slice(0, isUnfolded ? undefined : MOST_OF_A_KIND),
        )
        return (
          <div key={scopes}>
            <dt>{scopes.replaceAll(',', ', ')}</dt>
            <dd>
              {shown.map(({ resource }) => (
                <Code key={resource} text={resource} />
              ))}
              {shown.length < all.length && (
                <button type="button" class="link" onClick={() => setUnfolded(true)}>
                  {all.length - shown.length} more
                </button>
              )}
            </dd>
          </div>
        )
      })}
    </dl>
  )
}
