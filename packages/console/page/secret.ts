// The secret outlives a reload in two halves. Either alone is useless: browsers write session storage to disk as it
// is, and send cookies to every other port of this machine.
const NAME = `capchain-${location.port}`

function remembered(): string {
  const cookie = document.cookie.split('; ').find((pair) => pair.startsWith(`${NAME}=`))
  return `${cookie?.slice(NAME.length + 1) ?? ''}${sessionStorage.getItem(NAME) ?? ''}`
}

let secret = remembered()

export const currentSecret = (): string => secret

/** Takes the secret from the printed link. Returns whether the text held one. */
export function takeSecret(text: string): boolean {
  const [found] = /\b[0-9a-f]{64}\b/.exec(text) ?? []
  if (!found) return false
  secret = found
  // biome-ignore lint/suspicious/noDocumentCookie: the Cookie Store API is not yet in every browser
  document.cookie = `${NAME}=${found.slice(0, 32)}; SameSite=Strict`
  sessionStorage.setItem(NAME, found.slice(32))
  return true
}
