// Glob matching straight from its definition. It backtracks, so keep the inputs small.

function matches(steps, items, wildcard, same) {
  if (steps.length === 0) return items.length === 0
  const [step, ...rest] = steps
  if (step === wildcard && matches(rest, items, wildcard, same)) return true
  if (items.length === 0) return false
  if (step === wildcard) return matches(steps, items.slice(1), wildcard, same)
  return same(step, items[0]) && matches(rest, items.slice(1), wildcard, same)
}

export const naiveName = (pattern, name) =>
  matches(pattern.match(/\\.|./gs) ?? [], name.split(''), '*', (step, character) => step.at(-1) === character)

const segmentsOf = (path) => (path === '/' ? [] : path.slice(1).split('/'))

export const naivePath = (pattern, path) => matches(segmentsOf(pattern), segmentsOf(path), '**', naiveName)
