// URLs in tool calls. Each has one canonical name, which the verifier accepts.
import { urlNeeds } from '../../../dist/lib/accesses/url.js'
import { assertSoundNeeds } from '../expect.mjs'

export const seeds = [
  'https://user:pw@Example.org.:8443/a/../b%2Fc?q#f',
  'http://[::ffff:127.0.0.1]/',
  'http://0x7f.1/%7Ea',
  'ssh://git@b\u00fccher.example:22/a b',
  'file:///srv/a%20b',
]
export const words = [...'/\\.:@%[]?#|^ ', '..', '%2e', '%25', '%00', 'xn--', '\u3002', '://']

export function check(input) {
  const needs = urlNeeds(input, 'read')
  assertSoundNeeds(needs)
  return needs[0].need !== 'unknown'
}
