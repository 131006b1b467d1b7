import { createContext } from 'preact'
import { useContext, useEffect, useRef, useState } from 'preact/hooks'
import type { Operations } from '../operations.js'
import { type Failure, faultOf, isUnanswered, RequestError } from './fault.js'
import { currentSecret } from './secret.js'

export type Input<Name extends keyof Operations> = Parameters<Operations[Name]>[0]
export type Output<Name extends keyof Operations> = Awaited<ReturnType<Operations[Name]>>

/** The latest word from the console. */
export type Pulse = Output<'pulse'> & { readonly isConnected: boolean }
export const LatestPulse = createContext<Pulse | undefined>(undefined)
export const usePulse = (): Pulse => useContext(LatestPulse) as Pulse

const PATIENCE_MS = 20_000
export const RETRY_MS = 1500

export async function api<Name extends keyof Operations>(
  name: Name,
  input: Input<Name>,
  patience = PATIENCE_MS,
): Promise<Output<Name>> {
  const headers = { authorization: `Bearer ${currentSecret()}`, 'content-type': 'application/json' }
  const signal = AbortSignal.timeout(patience)
  const [isOk, body] = await fetch(`/api/${name}`, { method: 'POST', headers, body: JSON.stringify(input), signal })
    .then(async (response) => [response.ok, await response.json()])
    .catch(() => {
      throw new RequestError({
        code: signal.aborted ? 'timed_out' : 'no_answer',
        reason: 'A request to the console got no answer',
      })
    })
  if (isOk) return body
  throw new RequestError(body)
}

interface Result<Value> {
  readonly value?: Value | undefined
  readonly fault?: Failure | undefined
}

/**
 * Loads again whenever `version` changes, when one of the value's `expiries` comes, and after getting no answer.
 * It keeps the last value meanwhile. Loads never overlap, and each is followed by a rest in proportion, so a busy
 * workspace cannot swamp the server.
 */
export function useLoad<Value>(
  load: () => Promise<Value>,
  version: unknown,
  expiries?: (value: Value) => readonly (number | undefined)[],
): Result<Value> & { retry(): void } {
  const { now, isConnected } = usePulse()
  const [{ value, fault }, setResult] = useState<Result<Value>>({})
  const [isBusy, setBusy] = useState(false)
  const [loaded, setLoaded] = useState<{ version: unknown; at: number }>()
  const retry = (): void => setLoaded(undefined)

  useEffect(() => {
    if (isBusy || !isConnected) return
    const hasCome = (time = 0): boolean => time > (loaded?.at ?? 0) && time <= now
    if (loaded && loaded.version === version && !(value && expiries?.(value).some(hasCome))) return
    setLoaded({ version, at: now })
    setBusy(true)
    const started = performance.now()
    load()
      .then(
        (fresh) => setResult({ value: fresh }),
        (error) => {
          const failure = faultOf(error)
          setResult({ value, fault: failure })
          if (isUnanswered(failure)) setTimeout(retry, RETRY_MS)
        },
      )
      .finally(() => setTimeout(() => setBusy(false), Math.min(1000, 3 * (performance.now() - started))))
  }, [version, now, isBusy, isConnected, loaded])

  // While the console is away, one banner says so for the whole page.
  return { value, fault: isConnected ? fault : undefined, retry }
}

const UNSURE = 'It may have been carried out all the same. Look before you try again.'

/** Something that the person does, such as pressing Approve. After `reset`, an answer still on its way is dropped. */
export function useAction<Value>() {
  const [state, setState] = useState<Result<Value> & { readonly isBusy?: boolean }>({})
  const running = useRef<object>(undefined)

  async function run(action: () => Promise<Value>): Promise<void> {
    if (running.current) return
    const own = {}
    running.current = own
    setState({ isBusy: true })
    const result = await action().then(
      (value): Result<Value> => ({ value }),
      (error) => {
        const fault = faultOf(error)
        return { fault: isUnanswered(fault) ? { ...fault, suggestion: UNSURE } : fault }
      },
    )
    if (running.current !== own) return
    running.current = undefined
    setState(result)
  }

  function reset(): void {
    running.current = undefined
    setState({})
  }

  return { ...state, run, reset }
}
