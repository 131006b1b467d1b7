import { useEffect, useState } from 'preact/hooks'
import { api, type Output } from './api.js'
import { type Failure, faultOf, isUnanswered } from './fault.js'

const INTERVAL_MS = 500
const PATIENCE_MS = 3000

interface Connection {
  readonly pulse?: Output<'pulse'> | undefined
  /** Why the page is out of date, if it is. */
  readonly fault?: Failure | undefined
}

/** Asks the console for its pulse, twice a second, for as long as the page is open. */
export function useConnection(secret: string): Connection & { retry(): void } {
  const [connection, setConnection] = useState<Connection>({})
  const [retries, setRetries] = useState(0)
  useEffect(() => {
    let isCurrent = secret !== ''
    let misses = 0
    async function poll(): Promise<void> {
      if (!isCurrent) return
      try {
        const pulse = await api('pulse', {}, PATIENCE_MS)
        misses = 0
        if (isCurrent) setConnection({ pulse })
      } catch (error) {
        const fault = faultOf(error)
        // One lost request says nothing of the console.
        const isSure = fault.code !== 'no_answer' || ++misses > 2
        if (isCurrent && isSure) setConnection(({ pulse }) => ({ pulse, fault: explained(fault) }))
      }
      setTimeout(poll, INTERVAL_MS)
    }
    void poll()
    return () => {
      isCurrent = false
    }
  }, [secret, retries])
  return { ...connection, retry: () => setRetries(retries + 1) }
}

function explained(fault: Failure): Failure {
  if (!isUnanswered(fault)) return fault
  const [state, advice] =
    fault.code === 'timed_out'
      ? ['is not answering', 'It may be busy, or suspended in its terminal.']
      : ['has stopped or cannot be reached', 'If it has stopped, run: capchain ui']
  const reason = `The console ${state}, so this page is out of date`
  return { ...fault, reason, suggestion: `The page keeps trying. ${advice}` }
}
