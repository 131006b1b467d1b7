import { useEffect, useMemo, useState } from 'preact/hooks'
import type { Jwks } from '../../core/crypto/trust.js'
import { toSeconds } from '../../core/duration.js'
import { faultOf } from './fault.js'
import { BLANK, inspection, type Pasted } from './inspection.js'
import { Empty, Fault, Field, type Look, Notice, Section, Verdict } from './parts.js'
import { Root } from './text.js'
import { Links, Rights } from './token.js'

/** `ownKeys` are the workspace's public keys. The offline file has none. */
export function Inspector({ ownKeys }: { ownKeys?: Jwks | undefined }) {
  const [pasted, setPasted] = useState(BLANK)
  const field = (name: keyof Pasted) => ({
    value: pasted[name],
    onChange: (value: string) => setPasted((before) => ({ ...before, [name]: value })),
  })
  return (
    <div class="split wide-detail inspector">
      <div class="pane form">
        <Field label="Token" placeholder="cap1.…" rows={7} {...field('token')} />
        <Field
          label="Trusted keys (JWKS)"
          placeholder="The content of .capchain/trust.json"
          rows={7}
          {...field('trust')}
        />
        <div class="actions">
          {ownKeys && (
            <button type="button" onClick={() => field('trust').onChange(JSON.stringify(ownKeys, null, 2))}>
              Use this workspace's keys
            </button>
          )}
          <button type="button" onClick={() => setPasted(BLANK)}>
            Clear
          </button>
        </div>
        <details>
          <summary>Check a call, or another time</summary>
          <Field label="Call" placeholder='{"scope": "read", "resource": "file:/srv/a.ts"}' {...field('request')} />
          <Field label="Audience" {...field('audience')} />
          <Field label="Context" placeholder='{"swarm": "123"}' {...field('context')} />
          <Field label="Revoked" placeholder='{"links": [], "keys": [], "claims": {}}' {...field('revoked')} />
          <Field label="Time" placeholder="Now" {...field('time')} />
        </details>
        <p class="quiet">It is all checked in this tab. Nothing that you paste is sent or stored.</p>
      </div>
      <aside class="detail" aria-label="Result">
        {/* A pasted token may be another workspace's, so its paths are shown whole. */}
        <Root.Provider value={undefined}>
          {pasted.token === '' ? (
            <Empty title="Paste a token">
              <p>See who gave what to whom, and whether the signatures hold. To get an agent's token:</p>
              <pre>capchain token export --agent NAME</pre>
            </Empty>
          ) : (
            <Result pasted={pasted} />
          )}
        </Root.Provider>
      </aside>
    </div>
  )
}

/** The time in seconds, so that a token which is left here expires. */
function useSecond(): number {
  const [, setTicks] = useState(0)
  useEffect(() => {
    const timer = setInterval(() => setTicks((count) => count + 1), 250)
    return () => clearInterval(timer)
  }, [])
  return toSeconds(Date.now())
}

function Result({ pasted }: { pasted: Pasted }) {
  const second = useSecond()
  const result = useMemo(() => {
    try {
      return inspection(pasted, second)
    } catch (error) {
      return faultOf(error)
    }
  }, [pasted, second])
  if ('reason' in result) return <Fault fault={result} />
  const { decision, isOfCall, form, links, rights, now } = result
  const [yes, no] = isOfCall
    ? ['Allowed', 'Refused']
    : ['Valid', decision?.code === 'expired' ? 'Expired' : 'Not valid']
  const look: Look = decision?.authorized ? ['good', 'yes', yes] : ['bad', 'no', no]
  return (
    <>
      {decision ? (
        <Verdict {...{ decision, look }} />
      ) : (
        <Notice look={['warn', 'warn', 'Decoded, but not verified']}>
          <p>Anyone could have written this. Add the trusted keys to check it.</p>
        </Notice>
      )}
      {decision?.authorized && (
        <p class="quiet">
          {!isOfCall && 'That proves nothing about who presents it. '}
          This page knows of no revocation that you have not entered.
        </p>
      )}
      {form === 'credential' && (
        <Notice look={['warn', 'warn', 'This is a credential']}>
          <p>It ends in a private key. Share only the token.</p>
        </Notice>
      )}
      {rights && <Rights rights={rights} />}
      {links.length > 0 && (
        <Section title={rights ? 'Chain' : 'Chain, as it claims to be'}>
          <Links
            {...{ links, now }}
            isOpen={links.length <= 4}
            blamed={decision?.authorized ? undefined : decision?.link}
          />
        </Section>
      )}
    </>
  )
}
