import { useMemo } from 'preact/hooks'
import { formatDuration } from '../../core/duration.js'
import type { LogRow } from './log.js'
import { counted, dayAndTime, number } from './text.js'

interface Bar {
  readonly start: number
  readonly allowed: LogRow[]
  readonly refused: LogRow[]
}

const BARS = 60
const STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 10_800, 21_600, 86_400].map((step) => step * 1000)

function barsOf(calls: readonly LogRow[]): { bars: Bar[]; step: number } {
  const latest = calls.reduce((most, { time }) => Math.max(most, time), 0)
  const span = latest - calls.reduce((least, { time }) => Math.min(least, time), latest)
  const step = STEPS.find((each) => each * (BARS - 1) >= span) ?? Math.ceil(span / (BARS - 1))
  const first = Math.floor(latest / step) - BARS + 1
  const bars = Array.from({ length: BARS }, (_, at): Bar => ({ start: (first + at) * step, allowed: [], refused: [] }))
  for (const call of calls) {
    bars[Math.floor(call.time / step) - first]?.[call.decision === 'allow' ? 'allowed' : 'refused'].push(call)
  }
  return { bars, step }
}

/** The calls that are loaded. Allows rise from the line and refusals hang below it. */
export function Timeline({ rows, onSelect }: { rows: readonly LogRow[]; onSelect: (row: LogRow) => void }) {
  const calls = useMemo(() => rows.filter(({ event, dryRun }) => event === 'decision' && !dryRun), [rows])
  const { bars, step } = useMemo(() => barsOf(calls), [calls])
  if (calls.length === 0) return null
  const tallest = Math.max(...bars.flatMap(({ allowed, refused }) => [allowed.length, refused.length]))
  const height = ({ length }: LogRow[]) => ({ height: length === 0 ? '0' : `max(3px, ${(100 * length) / tallest}%)` })
  const allows = bars.reduce((sum, { allowed }) => sum + allowed.length, 0)
  return (
    <figure class="timeline">
      <div class="legend">
        <span>↑ {number(allows)} allowed</span>
        <span>↓ {number(calls.length - allows)} refused or asked</span>
      </div>
      <div class="bars" aria-hidden="true">
        {bars.map(({ start, allowed, refused }) => (
          <button
            key={start}
            type="button"
            tabIndex={-1}
            title={`${dayAndTime(start)}: ${allowed.length} allowed, ${refused.length} refused`}
            disabled={allowed.length + refused.length === 0}
            onClick={() => onSelect((refused[0] ?? allowed[0]) as LogRow)}
          >
            <span>
              <i style={height(allowed)} />
            </span>
            <span>
              <i style={height(refused)} />
            </span>
          </button>
        ))}
      </div>
      <figcaption>
        <span>{dayAndTime((bars[0] as Bar).start)}</span>
        <span>
          Latest {counted(calls.length, 'call')}, {formatDuration(step / 1000)} a bar
        </span>
        <span>{dayAndTime((bars.at(-1) as Bar).start + step)}</span>
      </figcaption>
    </figure>
  )
}
