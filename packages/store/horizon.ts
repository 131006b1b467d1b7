// A store forgets what has expired, and a clock can be wrong. So forgetting goes by a horizon: a time that trails the
// clock, follows it forward only slowly, and follows it back at once.

export const DAY = 86_400

/** How far the horizon stays behind the clock. */
export const HORIZON_LAG = 7 * DAY
/** The most that it advances for each new date that the clock shows. Three wrong dates in a row do not use up the lag. */
const MOST_STEP = 2 * DAY
/** After a reading far in the past, such as 1970, it starts again this long before the oldest record. */
const LONGEST_CATCH_UP = 365 * DAY

export interface Horizon {
  /** What expired by this time may be forgotten. In seconds since 1970. */
  readonly time: number
  /** The reading of the clock that it was last moved by. */
  readonly readAt: number
}

/** `earliest` is the first expiry on record, if there is any. */
export function moveHorizon(last: Horizon | undefined, now: number, earliest: number | undefined): Horizon {
  // The first reading may be the wrong one, so it passes nothing that is on record.
  if (!last) return { time: Math.min(now, earliest ?? now) - HORIZON_LAG, readAt: now }
  const isNewDate = Math.floor(now / DAY) > Math.floor(last.readAt / DAY)
  const reach = Math.max(last.time + (isNewDate ? MOST_STEP : 0), (earliest ?? 0) - LONGEST_CATCH_UP)
  return { time: Math.min(now - HORIZON_LAG, reach), readAt: now }
}
