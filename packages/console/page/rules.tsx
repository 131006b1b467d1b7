import { useState } from 'preact/hooks'
import { groupBy } from '../../core/lists.js'
import { Code, LinkButton } from './parts.js'
import { useShow } from './text.js'

const MOST_OF_A_KIND = 4
const LONGEST_TERMS = 40

function partsOf(rule: string) {
  const [, scopes = 'claim', resource = rule] = /^([a-z,]+) (.*)$/s.exec(rule) ?? []
  const [pattern = '', word] = resource.split(/ (except|where) /)
  const brief = resource.length - pattern.length > LONGEST_TERMS ? `${pattern} ${word} …` : resource
  return { scopes, resource, brief, kind: resource.split(':', 1).join(), length: pattern.length }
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
        const hidden = all.length - shown.length
        const isCut = !isUnfolded && (hidden > 0 || shown.some(({ resource, brief }) => brief !== resource))
        return (
          <div key={scopes}>
            <dt>{scopes.replaceAll(',', ', ')}</dt>
            <dd>
              {shown.map(({ resource, brief }) => (
                <Code key={resource} text={isUnfolded ? resource : brief} />
              ))}
              {isCut && (
                <LinkButton onClick={() => setUnfolded(true)}>{hidden > 0 ? `${hidden} more` : 'In full'}</LinkButton>
              )}
            </dd>
          </div>
        )
      })}
    </dl>
  )
}
