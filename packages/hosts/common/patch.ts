import type { Place } from '../../accesses/need.js'
import { malformed } from '../../core/errors.js'
import { onFiles, readingsOf, type Translated } from './translation.js'

const HEADER = /^\*\*\* (Add File|Update File|Delete File|Move to):(.*)$/s

/** Rust's idea of white space, and JavaScript's. */
const isBlank = (character: string | undefined): boolean => character !== undefined && /[\s\u0085]/.test(character)

function trimmed(text: string): string {
  let [start, end] = [0, text.length]
  while (isBlank(text[start])) start++
  while (end > start && isBlank(text[end - 1])) end--
  return text.slice(start, end)
}

/** The files of an `apply_patch` call. Hosts accept an indented header, so whatever could be one counts. */
export function patchCall(patch: string, place: Place): Translated {
  const headers = patch.split('\n').flatMap((line) => {
    const [, action, rest] = HEADER.exec(trimmed(line)) ?? []
    // Codex keeps all but the first space before a name.
    return rest ? { action, names: [trimmed(rest), rest.replace(/^ /, '')] } : []
  })
  if (headers.length === 0) throw malformed('The patch names no file')
  const writes = onFiles(
    'Edit',
    headers.flatMap(({ names }) => names),
    place,
  )
  // A move takes the content to where other rules hold.
  const moved = headers.filter((_, index) => headers[index + 1]?.action === 'Move to').flatMap(({ names }) => names)
  const reads = moved
    .flatMap((name) => readingsOf(name, place))
    .map((path) => ({ need: 'path', scope: 'read', path }) as const)
  return { ...writes, needs: [...(writes.needs ?? []), ...reads] }
}
