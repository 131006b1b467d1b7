import { useEffect, useState } from 'preact/hooks'
import { api, type Input, type Output, RETRY_MS, usePulse } from './api.js'
import { type Failure, faultOf, isUnanswered } from './fault.js'

export type LogRow = Output<'search'>['rows'][number]
export type LogFilter = Omit<Input<'search'>, 'after' | 'before'>

interface Log {
  readonly filter: LogFilter
  /** Every match from `next` up to `head`, newest first. */
  readonly rows: readonly LogRow[]
  readonly head: number
  /** Where the search for older entries goes on. Absent once it has reached the start. */
  readonly next: number | undefined
  /** The last entry whose archive is gone, if the search met one. */
  readonly missing?: number | undefined
  readonly fault?: Failure | undefined
}

/** A page that is left open drops its oldest rows. Scrolling brings them back. */
const MOST_LIVE_ROWS = 1000

/** Reads the log one bounded step at a time: new entries while `follows`, and else older ones while `wantsMore`. */
export function useLog(filter: LogFilter, follows: boolean, wantsMore: boolean): Log & { retry(): void } {
  const { head, isConnected } = usePulse()
  const fresh: Log = { filter, rows: [], head, next: head + 1 }
  const [kept, setLog] = useState(fresh)
  const [isBusy, setBusy] = useState(false)
  const log = kept.filter === filter ? kept : fresh
  const retry = (): void => setLog((latest) => ({ ...latest, fault: undefined }))
  useEffect(() => {
    const isEmpty = log.rows.length === 0
    const isBehind = (follows || isEmpty) && head > log.head
    const canGoBack = (wantsMore || isEmpty) && log.next !== undefined
    if (isBusy || log.fault || !isConnected || !(isBehind || canGoBack)) return
    setBusy(true)
    void (isBehind ? withNewer(log, head) : withOlder(log))
      .catch((error): Log => ({ ...log, fault: faultOf(error) }))
      .then((next) => {
        setLog(next)
        setBusy(false)
        if (isUnanswered(next.fault)) setTimeout(retry, RETRY_MS)
      })
  })
  return { ...log, retry }
}

async function withNewer(log: Log, head: number): Promise<Log> {
  const { filter } = log
  const found = await api('search', { ...filter, after: log.head, before: head + 1 })
  // Rather than leave a gap, it starts again from the top.
  if (found.next !== undefined) return { filter, head, ...found }
  const rows = [...found.rows, ...log.rows].slice(0, MOST_LIVE_ROWS)
  return { ...log, head, rows, next: rows[MOST_LIVE_ROWS - 1]?.sequence ?? log.next }
}

async function withOlder(log: Log): Promise<Log> {
  const { rows, next, missing } = await api('search', { ...log.filter, before: log.next as number })
  return { ...log, rows: [...log.rows, ...rows], next, missing: log.missing ?? missing }
}
