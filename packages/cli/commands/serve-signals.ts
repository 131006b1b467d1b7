/** Aborts on Ctrl-C or SIGTERM, so that a command which stays running can end cleanly. The same again ends it at once. */
export function stopSignal(): AbortSignal {
  const stop = new AbortController()
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stop.abort())
  return stop.signal
}
