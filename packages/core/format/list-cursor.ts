import { formatTime } from '../duration.js'
import { CapchainError } from '../errors.js'
import { CLOCK_SKEW_SECONDS } from '../limits.js'

/** How far a verifier has read one publisher's list. */
export interface ListCursor {
  readonly log: string
  /** It holds every live entry up to this one. */
  readonly sequence: number
  /** Of the last list that it read to the end, in seconds since 1970. Both are 0 if there was none. */
  readonly issued: number
  readonly expires: number
}

/** A static host's URL may hold a secret in its query. */
export const withoutQuery = (source: string): string => source.replace(/\?.*/s, '')

/** A list leaves out what had expired when it was issued, so it is no good to a clock that is behind it either. */
export function assertCurrent(
  cursor: Partial<ListCursor> | undefined,
  source: string,
  now: number,
  remedy: string,
): void {
  const { issued = 0, expires = 0 } = cursor ?? {}
  if (now < expires && issued <= now + CLOCK_SKEW_SECONDS) return
  const fault =
    expires === 0
      ? 'has not arrived yet'
      : now < expires
        ? "is ahead of this machine's clock"
        : `expired at ${formatTime(expires)}`
  throw new CapchainError('stale_revocations', `The revocation list from ${withoutQuery(source)} ${fault}`, remedy)
}
