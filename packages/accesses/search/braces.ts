const MOST_RESULTS = 1024
const MOST_BRACES = 256

/** The members of `{1..3}` or `{a..e}`. */
function sequence(body: string): string[] | undefined {
  const [, from, to = '', step] = /^(-?\d+|[A-Za-z])\.\.(-?\d+|[A-Za-z])(?:\.\.(-?\d+))?$/.exec(body) ?? []
  if (from === undefined || /\d/.test(from) !== /\d/.test(to)) return undefined
  const numeric = /\d/.test(from)
  const [first, last] = numeric ? [Number(from), Number(to)] : [from.charCodeAt(0), to.charCodeAt(0)]
  const stride = (Math.abs(Number(step)) || 1) * (last < first ? -1 : 1)
  const width = /^0\d/.test(from) || /^0\d/.test(to) ? Math.max(from.length, to.length) : 0
  const length = Math.min(Math.floor((last - first) / stride) + 1, MOST_RESULTS + 1)
  return Array.from({ length }, (_, at) => first + at * stride).map((value) =>
    numeric ? String(value).padStart(width, '0') : String.fromCharCode(value),
  )
}

/** What the first group of braces makes of the text, if it has one. */
function expandFirst(text: string, lone: boolean): string[] | undefined {
  const marks = [...text.matchAll(/\\.|[{,}]/gs)]
  for (const [start, open] of marks.entries()) {
    if (open[0] !== '{') continue
    const cuts = [open.index]
    let depth = 0
    for (const { 0: mark, index } of marks.slice(start)) {
      if (mark === '{') depth++
      if (mark === ',' && depth === 1) cuts.push(index)
      if (mark !== '}' || --depth > 0) continue
      const listed = cuts.map((cut, at) => text.slice(cut + 1, cuts[at + 1] ?? index))
      const members = listed.length > 1 || lone ? listed : sequence(listed[0] as string)
      if (members) return members.map((member) => text.slice(0, open.index) + member + text.slice(index + 1))
      // Bash reads on past a brace that closes no list, so `{a},b}` is `a}` and `b`.
      depth = 1
    }
  }
  return undefined
}

/** Expands `{a,b}`, or gives nothing if there would be too many results. Search tools also expand a `lone` `{a}`. */
export function expandBraces(text: string, lone = false): string[] | undefined {
  if (text.split(/[{,]/).length > MOST_BRACES) return text.includes('{') ? undefined : [text]
  const done: string[] = []
  const waiting = [text]
  for (let next = waiting.pop(); next !== undefined; next = waiting.pop()) {
    const expanded = expandFirst(next, lone)
    if (expanded) waiting.push(...expanded.reverse())
    else done.push(next)
    if (done.length + waiting.length > MOST_RESULTS) return undefined
  }
  return done
}
