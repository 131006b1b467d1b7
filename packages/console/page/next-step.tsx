import { formatDuration } from '../../core/duration.js'
import { addressOf } from './address.js'
import { api, type Output, useAction } from './api.js'
import { Fault, Notice, Section } from './parts.js'
import { useShow } from './text.js'

/** What the agent was told to do, and the person's ways to do it. */
export function NextStep({ entry, grant, request }: Output<'entry'>) {
  const show = useShow()
  const taking = useAction<string>()
  const { key, suggestion } = entry
  if (!suggestion && !grant) return null
  const life = grant && formatDuration(Number(grant.ttl))

  async function grantIt(): Promise<string> {
    await api('grant', { key })
    return `Granted for ${life}. The agent can try again.`
  }

  return (
    <Section title="Next step">
      <p>{show(suggestion)}</p>
      {taking.value ? (
        <Notice look={['good', 'yes', taking.value]} />
      ) : (
        <div class="actions" aria-busy={taking.isBusy}>
          {grant && (
            <button type="button" class="solid" onClick={() => taking.run(grantIt)}>
              Grant it for {life}
            </button>
          )}
          {request && <a href={addressOf('Requests', { request })}>Go to the request</a>}
        </div>
      )}
      <Fault fault={taking.fault} />
    </Section>
  )
}
