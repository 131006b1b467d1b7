/** One thing that is revoked, as it is stored and listed. */
export interface RevocationEntry {
  readonly kind: 'link' | 'claim' | 'key'
  /** A link's id, or a public key. */
  readonly target: string
  readonly claim?: string | undefined
  /** When what it revokes expires anyway, in seconds since 1970. Absent for a key, and if that is not known. */
  readonly expires?: number | undefined
}

/** What became of an entry that was made here. `local`: no key here may sign for it, or no service takes it. */
export type DeliveryState = 'queued' | 'delivered' | 'local'
