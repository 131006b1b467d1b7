import type { LinkView, Right, TokenView } from '../chain-view.js'
import { Code, Facts, Icon, Section } from './parts.js'
import { Rules } from './rules.js'
import { counted, dayAndTime, timeLeft, useShow } from './text.js'

/** A list this short starts unfolded. */
const FEW = 4

/** What a token can really do, once every link has had its say. */
export function Rights({ token: { rights, denies } }: { token: TokenView }) {
  const usable = rights.flatMap(({ rule, cut, within }) => (cut ? within : [rule]))
  const narrowed = rights.filter(({ cut, within }) => cut || within.length > 0)
  return (
    <Section title="Can do">
      {usable.length > 0 ? <Rules rules={usable} /> : <p class="quiet">No rule holds whole in every link.</p>}
      {narrowed.length > 0 && (
        <details open={narrowed.some(({ cut }) => !cut)}>
          <summary>{counted(narrowed.length, 'rule')} narrowed by the chain</summary>
          {narrowed.map((right) => (
            <Narrowed key={right.rule} right={right} />
          ))}
        </details>
      )}
      {denies.length > 0 && (
        <details open={denies.length <= FEW}>
          <summary>But never: {counted(denies.length, 'deny rule')}</summary>
          <Rules rules={denies} isWhole />
        </details>
      )}
    </Section>
  )
}

function Narrowed({ right: { rule, cut, within } }: { right: Right }) {
  const by = useShow()(cut?.by)
  const how = { revoked: `was revoked from ${by}`, denied_by_rule: `meets a deny at ${by}` }[cut?.code ?? '']
  return (
    <p class="narrowed">
      <Code text={rule} /> {cut ? (how ?? `holds only as far as ${by} has it`) : 'holds only'}
      {within.length > 0 && (cut ? ', which leaves ' : ' as ')}
      {within.map((part) => (
        <Code key={part} text={part} />
      ))}
    </p>
  )
}

interface LinksProps {
  readonly links: readonly LinkView[]
  readonly now: number
  /** The link that a verdict blames. */
  readonly blamed?: string | undefined
  readonly isOpen?: boolean
}

/** Root first: what each link took away. */
export function Links({ links, now, blamed, isOpen }: LinksProps) {
  const show = useShow()
  return (
    <ol class="chain">
      {links.map((link, index) => (
        <li key={link.id}>
          <div class="spread">
            <strong>{show(link.agent)}</strong>
            <span class="quiet">
              {index === 0 ? 'from the root key' : link.agent === links[index - 1]?.agent && 'for its own calls'}
            </span>
            {link.id === blamed && <span class="badge bad">refused here</span>}
            <span class="quiet end">{timeLeft(link.expires, now)}</span>
          </div>
          {link.limits.length > 0 && <p class="quiet">{show(link.limits.join(' · '))}</p>}
          <Change icon="minus" verb="Drops or narrows" rules={link.dropped} />
          <Change icon="cut" verb="Denies" rules={link.denied} />
          <details open={isOpen}>
            <summary>
              <Icon name="yes" /> Allows {counted(link.allow.length, 'rule')}
            </summary>
            <Rules rules={link.allow} />
            <Facts
              facts={{
                Role: link.role,
                Task: link.task,
                Expires: dayAndTime(link.expires * 1000),
                Id: <Code text={link.id} />,
                'Signed by': <Code text={link.signer} />,
                'Held by': <Code text={link.holder} />,
              }}
            />
          </details>
        </li>
      ))}
    </ol>
  )
}

function Change({ icon, verb, rules }: { icon: 'minus' | 'cut'; verb: string; rules: readonly string[] }) {
  if (rules.length === 0) return null
  return (
    <details open={rules.length <= FEW}>
      <summary>
        <Icon name={icon} /> {verb} {counted(rules.length, 'rule')}
      </summary>
      <Rules rules={rules} />
    </details>
  )
}
