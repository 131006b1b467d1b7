import type { Limit, UsableRights } from '../../guard/display.js'
import type { LinkView } from '../chain-view.js'
import { Code, Facts, Icon, Section } from './parts.js'
import { Rules } from './rules.js'
import { counted, dayAndTime, timeLeft, useShow } from './text.js'

/** A list this short starts unfolded. */
const FEW = 4

/** By agent id. The inspector has none. */
type Labels = Readonly<Record<string, string>> | undefined

/** What a token can really do, once every link has had its say. */
export function Rights({ rights: { allow, deny }, labels }: { rights: UsableRights; labels?: Labels }) {
  const show = useShow()
  const whole = allow.filter(({ within }) => within.length === 0).map(({ rule }) => rule)
  const sourceOf = ({ by, isRevoked }: Limit): string =>
    isRevoked ? 'revoked' : by === undefined ? 'denied in this workspace' : `denied at ${labels?.[by] ?? by}`
  return (
    <Section title="Can do">
      {allow.length > 0 ? <Rules rules={whole} /> : <p class="quiet">Nothing. No rule is left by every link.</p>}
      {allow
        .filter(({ within }) => within.length > 0)
        .map(({ rule, within }) => (
          <p key={[rule, within].join()} class="narrowed">
            <Code text={rule} />
            {within.map((options, index) => (
              <span key={options.join()}>
                {index === 0 ? 'only where it is also ' : 'and also '}
                {options.flatMap((option, at) => [at > 0 && 'or ', <Code key={option} text={option} />])}
              </span>
            ))}
          </p>
        ))}
      {[...new Set(deny.map(sourceOf))].map((source) => {
        const rules = deny.filter((limit) => sourceOf(limit) === source).map(({ rule }) => rule)
        return (
          <details key={source} class="limits" open={rules.length <= FEW || source === 'revoked'}>
            <summary>
              But not: {counted(rules.length, 'rule')} {show(source)}
            </summary>
            <Rules rules={rules} isWhole />
          </details>
        )
      })}
    </Section>
  )
}

interface LinksProps {
  readonly links: readonly LinkView[]
  readonly now: number
  /** The link that a verdict blames. */
  readonly blamed?: string | undefined
  readonly isOpen?: boolean
  readonly labels?: Labels
}

/** Root first: what each link took away. */
export function Links({ links, now, blamed, isOpen, labels }: LinksProps) {
  const show = useShow()
  return (
    <ol class="chain">
      {links.map((link, index) => (
        <li key={index}>
          <div class="spread">
            <strong>{show(labels?.[link.agent] ?? link.agent)}</strong>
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
