import { useEffect, useRef, useState } from 'preact/hooks'
import { Brand, Empty } from './parts.js'
import { takeSecret } from './secret.js'

/** `isRefused`: the console did not accept the last secret. */
export function Lock({ isRefused, onSecret }: { isRefused: boolean; onSecret: () => void }) {
  const [isMalformed, setMalformed] = useState(false)
  const field = useRef<HTMLInputElement>(null)
  useEffect(() => field.current?.focus(), [])

  function take(text: string): void {
    const isTaken = takeSecret(text)
    setMalformed(!isTaken && text.trim() !== '')
    if (isTaken) onSecret()
  }

  return (
    <main class="locked">
      <Brand />
      <Empty title="Paste the link from your terminal">
        <p>
          <code>capchain ui</code> printed a link with a secret. It does not hand that to the browser itself, because
          agents can read command lines.
        </p>
        <input
          type="text"
          aria-label="Link"
          placeholder={`${location.origin}/#secret=…`}
          autocomplete="off"
          spellcheck={false}
          ref={field}
          onInput={({ currentTarget }) => take(currentTarget.value)}
        />
        {isMalformed ? (
          <p role="alert">That is not a whole link. One ends in #secret= and 64 digits and letters.</p>
        ) : (
          isRefused && <p role="alert">The last link is not this console's. Each start makes a new one.</p>
        )}
      </Empty>
    </main>
  )
}
