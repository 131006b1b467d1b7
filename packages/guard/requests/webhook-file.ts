// The webhook's address is a secret, and says where requests are told. So it is kept with the keys, and no policy names it.

import fs from 'node:fs'
import path from 'node:path'
import { CapchainError, invalidInput } from '../../core/errors.js'
import { parseUrl } from '../../core/rules/kinds/url-name.js'
import { isLoopback } from '../../listener/addressing.js'
import { onDisk, tooNew } from '../../store/file-fault.js'
import { readJson, writeAtomically } from '../../store/files.js'
import type { Location } from '../workspace/location.js'

export interface Webhook {
  readonly url: string
  /** `whsec_`, and the signing key in base64. */
  readonly secret: string
}

export const SECRET_PREFIX = 'whsec_'
export const SET_WEBHOOK = 'In a terminal, run: capchain requests webhook set'
const VERSION = 1

const fileOf = ({ state }: Location): string => path.join(state, 'webhook.json')

export const hasWebhook = (location: Location): boolean => fs.existsSync(fileOf(location))

export function readWebhook(location: Location): Webhook | undefined {
  if (!hasWebhook(location)) return undefined
  const file = fileOf(location)
  const { version, url, secret } = Object(readJson(file, 'invalid_settings', SET_WEBHOOK))
  if (version > VERSION) throw tooNew(file)
  if (version === VERSION && typeof url === 'string' && typeof secret === 'string') return { url, secret }
  throw new CapchainError('invalid_settings', `${file} is damaged`, SET_WEBHOOK)
}

/** With a new secret. No message quotes the address. */
export function writeWebhook(location: Location, address: string): Webhook {
  const url = /^https?:\/\/\S+$/i.test(address) ? parseUrl(address) : undefined
  if (!url || url.username || url.password || (url.protocol === 'http:' && !isLoopback({ host: url.hostname }))) {
    throw invalidInput('A webhook is one https:// address, with no user or password. Plain HTTP is only for loopback')
  }
  assertNotNewer(location)
  const key = Buffer.from(crypto.getRandomValues(new Uint8Array(32)))
  const webhook = { url: url.href, secret: SECRET_PREFIX + key.toString('base64') }
  writeAtomically(fileOf(location), `${JSON.stringify({ version: VERSION, ...webhook }, null, 2)}\n`, 0o600)
  return webhook
}

export function removeWebhook(location: Location): void {
  assertNotNewer(location)
  onDisk('write', fileOf(location), () => fs.rmSync(fileOf(location), { force: true }))
}

function assertNotNewer(location: Location): void {
  try {
    readWebhook(location)
  } catch (error) {
    if (error instanceof CapchainError && error.code === 'store_too_new') throw error
  }
}
