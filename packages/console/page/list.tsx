import type { ComponentChildren, HTMLAttributes } from 'preact'
import { useEffect, useId, useLayoutEffect, useRef, useState } from 'preact/hooks'
import { isTyping, useKeys } from './keys.js'

interface Props<Row> {
  readonly label: string
  readonly role: 'tree' | 'listbox'
  readonly rows: readonly Row[]
  readonly keyOf: (row: Row) => string
  readonly selected: string | undefined
  readonly onSelect: (row: Row) => void
  readonly draw: (row: Row) => ComponentChildren
  readonly attributesOf?: (row: Row) => HTMLAttributes<HTMLDivElement>
  /** For the keys that a list does not handle itself. */
  readonly onKey?: (key: string, row: Row) => void
  readonly onScroll?: (place: { readonly isAtTop: boolean; readonly isNearEnd: boolean }) => void
}

const SPARE_ROWS = 8

/** Draws only the rows in sight, so its cost does not grow with its length. The keyboard moves the selection. */
export function List<Row>(props: Props<Row>) {
  const { label, role, rows, keyOf, selected, onSelect, draw, attributesOf, onKey, onScroll } = props
  const id = useId()
  const box = useRef<HTMLDivElement>(null)
  const [top, setTop] = useState(0)
  const [height, setHeight] = useState(0)
  const [rowHeight, setRowHeight] = useState(1)
  const inSight = Math.ceil(height / rowHeight)
  const first = Math.max(0, Math.floor(top / rowHeight) - SPARE_ROWS)
  const at = rows.findIndex((row) => keyOf(row) === selected)

  useLayoutEffect(() => {
    const element = box.current as HTMLDivElement
    const observer = new ResizeObserver(() => {
      setHeight(element.clientHeight)
      setRowHeight(Number.parseFloat(getComputedStyle(element).getPropertyValue('--row-height')))
    })
    observer.observe(element)
    return () => observer.disconnect()
  }, [])

  useLayoutEffect(() => {
    const element = box.current as HTMLDivElement
    const least = (at + 1) * rowHeight - element.clientHeight
    if (at >= 0) element.scrollTop = Math.min(at * rowHeight, Math.max(least, element.scrollTop))
  }, [selected, at >= 0, height, rowHeight])

  const [isAtTop, isNearEnd] = [top < 1, first + 3 * inSight >= rows.length]
  useEffect(() => onScroll?.({ isAtTop, isNearEnd }), [isAtTop, isNearEnd, rows.length])

  useKeys((event) => {
    const element = box.current as HTMLDivElement
    if (!isForList(event, element)) return
    const all = rows.length
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: inSight, PageUp: -inSight, End: all, Home: -all }[event.key]
    const row = rows[step === undefined ? at : Math.max(0, Math.min(all - 1, at + step))]
    if (row === undefined) return
    if (step === undefined) return void onKey?.(event.key, row)
    event.preventDefault()
    element.focus()
    onSelect(row)
  })

  const whole = { role, tabIndex: 0, 'aria-label': label } as HTMLAttributes<HTMLDivElement>
  const attributesAt = (row: Row, index: number) =>
    ({
      id: `${id}-${index}`,
      role: role === 'tree' ? 'treeitem' : 'option',
      'aria-selected': index === at,
      onClick: () => onSelect(row),
      style: { top: `${index * rowHeight}px`, height: `${rowHeight}px` },
      ...attributesOf?.(row),
    }) as HTMLAttributes<HTMLDivElement>
  return (
    <div
      {...whole}
      {...(at >= 0 && { 'aria-activedescendant': `${id}-${at}` })}
      class="list"
      ref={box}
      onScroll={({ currentTarget }) => setTop(currentTarget.scrollTop)}
    >
      <div style={{ height: `${rows.length * rowHeight}px` }}>
        {rows.slice(first, first + inSight + 2 * SPARE_ROWS).map((row, offset) => (
          <div key={keyOf(row)} class="row" {...attributesAt(row, first + offset)}>
            {draw(row)}
          </div>
        ))}
      </div>
    </div>
  )
}

/** The arrow keys move in the list wherever the focus is, unless a field needs them. */
function isForList(event: KeyboardEvent, list: Element): boolean {
  const target = event.target as Element
  if (list.contains(target)) return true
  if (target.matches('input[type=search]')) return event.key === 'ArrowDown'
  return event.key.startsWith('Arrow') && !isTyping(event)
}
