import { useEffect, useRef, useState } from 'preact/hooks'
import { type Decision, refusalOf } from '../../core/decision.js'
import { CapchainError } from '../../core/errors.js'
import type { Operations } from '../operations.js'
import { currentSecret } from './secret.js'

export type Input<Name extends keyof Operations> = Parameters<Operations[Name]>[0]
export type Output<Name extends keyof Operations> = Awaited<ReturnType<Operations[Name]>>
export type Pulse = Output<'pulse'>

export async function api<Name extends keyof Operations>(name: Name, input: Input<Name>): Promise<Output<Name>> {
  const headers = { authorization: `Bearer ${currentSecret()}`, 'content-type': 'application/json' }
  const response = await fetch(`/api/${name}`, { method: 'POST', headers, body: JSON.stringify(input) }).catch(() => {
    throw new CapchainError('offline', 'The console has stopped, so this page is out of date', 'Run: capchain ui')
  })
  const body = await response.json()
  if (response.ok) return body
  throw new CapchainError(body.code, body.reason, body.suggestion)
}

interface Result<Value> {
  readonly value?: Value | undefined
  readonly fault?: Decision | undefined
}

/**
 * Loads again whenever `version` changes, and keeps the last value meanwhile. Loads never overlap, and each is followed
 * by a rest in proportion, so a busy workspace cannot swamp the server.
 */
export function useLoad<Value>(load: () => Promise<Value>, version: unknown): Result<Value> {
  const [result, setResult] = useState<Result<Value>>({})
  const [isBusy, setBusy] = useState(false)
  const loaded = useRef<unknown>(load)
  useEffect(() => {
    if (isBusy || loaded.current === version) return
    loaded.current = version
    setBusy(true)
    const started = performance.now()
    load()
      .then(
        (value) => setResult({ value }),
        (error) => setResult(({ value }) => ({ value, fault: refusalOf(error) })),
      )
      .finally(() => setTimeout(() => setBusy(false), Math.min(2000, 3 * (performance.now() - started))))
  }, [version, isBusy])
  return result
}

/** Something that the person does, such as pressing Approve. */
export function useAction<Value>() {
  const [state, setState] = useState<Result<Value> & { readonly isBusy?: boolean }>({})
  async function run(action: () => Promise<Value>): Promise<void> {
    setState({ isBusy: true })
    try {
      setState({ value: await action() })
    } catch (error) {
      setState({ fault: refusalOf(error) })
    }
  }
  return { ...state, run, reset: () => setState({}) }
}
