/** The part of a transport that both official SDKs have. */
export interface Transport {
  send(message: never, options?: never): Promise<void>
}

/** The same, as it is called here. */
export interface Wire {
  send(message: unknown, options?: unknown): Promise<void>
  onmessage?: ((message: unknown, extra?: unknown) => void) | undefined
  onerror?: ((error: Error) => void) | undefined
}
