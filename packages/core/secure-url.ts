import { invalidInput } from './errors.js'
import { parseUrl } from './rules/kinds/url-name.js'

/** Throws unless nobody on a network could answer in the URL's place, and it holds no secret. */
export function secureUrl(text: string): URL {
  const url = parseUrl(text)
  if (!url || !['http:', 'https:'].includes(url.protocol)) throw invalidInput('That is not an https:// URL')
  if (url.username || url.password) throw invalidInput('The URL must not hold a user or a password')
  if (url.protocol === 'http:' && !/^(?:localhost|127(?:\.\d+){3}|\[::1\])$/.test(url.hostname)) {
    throw invalidInput(`Plain HTTP is only for this machine, and ${url.hostname} is another`, 'Use https://.')
  }
  return url
}
