import { api, useAction, useLoad, usePulse } from './api.js'
import { Badge, Line, LinkButton, type Look } from './parts.js'
import { counted, number } from './text.js'

/** What `capchain audit verify` finds. */
export function Integrity() {
  const { now, head } = usePulse()
  const { reached, report, failure, missing } = useLoad(() => api('integrity', {}), now).value ?? {}
  const again = useAction()
  const intact: Look = missing ? ['warn', 'warn', 'Oldest entries gone'] : ['good', 'yes', 'Log intact']
  const verdict: Look = report?.intact ? intact : ['bad', 'warn', 'Log damaged']
  const unchecked: Look = failure ? ['warn', 'warn', 'Log not checked'] : ['plain', 'wait', 'Checking the log']
  const newer = report && head > report.last ? `, ${number(head - report.last)} newer` : ''
  const after = missing ? ` after entry ${number(missing)}` : ''
  const sound = report && `${counted(report.entries, 'entry', 'entries')} verified${after}${newer}`
  return (
    <>
      <Badge look={report ? verdict : unchecked} />
      <Line style="quiet finding" text={report?.fault?.reason ?? failure ?? sound} />
      <LinkButton onClick={() => again.run(() => api('integrity', { again: true }))}>Verify again</LinkButton>
      {reached !== undefined && <progress aria-label="Verifying the log" max={head} value={reached} />}
    </>
  )
}
