import { useEffect, useState } from 'preact/hooks'
import { type Decision, refusalOf } from '../../core/decision.js'
import { api, type Input, type Output } from './api.js'

export type LogRow = Output<'search'>['rows'][number]
export type LogFilter = Omit<Input<'search'>, 'after' | 'before'>

interface Log {
  readonly filter: LogFilter
  /** Every match from `next` up to `head`, newest first. */
  readonly rows: readonly LogRow[]
  readonly head: number
  /** Where the search for older entries goes on. Absent once it has reached the start. */
  readonly next: number | undefined
  readonly fault?: Decision | undefined
}

/** A page that is left open drops its oldest rows. Scrolling brings them back. */
const MOST_LIVE_ROWS = 1000

/** Reads the log one bounded step at a time: new entries while `follows`, and else older ones while `wantsMore`. */
export function useLog(filter: LogFilter, head: number, follows: boolean, wantsMore: boolean): Log {
  const fresh: Log = { filter, rows: [], head, next: head + 1 }
  const [kept, setLog] = useState(fresh)
  const [isBusy, setBusy] = useState(false)
  const log = kept.filter === filter ? kept : fresh
  useEffect(() => {
    const isEmpty = log.rows.length === 0
    const isBehind = (follows || isEmpty) && head > log.head
    const canGoBack = (wantsMore || isEmpty) && log.next !== undefined && !log.fault
    if (isBusy || !(isBehind || canGoBack)) return
    setBusy(true)
    void (isBehind ? withNewer(log, head) : withOlder(log))
      .catch((error): Log => ({ ...log, head: isBehind ? head : log.head, fault: refusalOf(error) }))
      .then((next) => {
        setLog(next)
        setBusy(false)
      })
  })
  return log
}

async function withNewer(log: Log, head: number): Promise<Log> {
  const { filter } = log
  const found = await api('search', { ...filter, after: log.fault ? 0 : log.head, before: head + 1 })
  // Rather than leave a gap, it starts again from the top.
  if (log.fault || found.next !== undefined) return { filter, head, ...found }
  const rows = [...found.rows, ...log.rows].slice(0, MOST_LIVE_ROWS)
  return { filter, head, rows, next: rows[MOST_LIVE_ROWS - 1]?.sequence ?? log.next }
}

async function withOlder(log: Log): Promise<Log> {
  const { rows, next } = await api('search', { ...log.filter, before: log.next as number })
  return { ...log, rows: [...log.rows, ...rows], next }
}
