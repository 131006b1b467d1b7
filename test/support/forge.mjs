// Builds links and proofs straight from docs/format.md, with none of capchain's code and none of its minting checks.
import { createHash, createPrivateKey, createPublicKey, sign } from 'node:crypto'
import { Encoder } from 'cbor-x/encode'

const encoder = new Encoder({ useRecords: false, mapsAsObjects: false, tagUint8Array: false, variableMapSize: true })
export const cbor = (value) => Buffer.from(encoder.encode(value))
export const hex = (text) => Buffer.from(text, 'hex')
export const sha256 = (data) => createHash('sha256').update(data).digest()

/** 2027-01-01T00:00:00Z */
export const NOW = 1_798_761_600
export const [READ, WRITE, EXECUTE, ADMIN, HOLD] = [1, 2, 4, 8, 16]

const keys = new Map()

/** Anyone can derive these keys from their labels, so they protect nothing. */
export function testKey(label) {
  if (!keys.has(label)) {
    const seed = sha256(`capchain test key: ${label}`)
    const der = Buffer.concat([hex('302e020100300506032b657004220420'), seed])
    const key = createPrivateKey({ key: der, format: 'der', type: 'pkcs8' })
    const publicKey = createPublicKey(key).export({ format: 'jwk' }).x
    const bytes = Buffer.from(publicKey, 'base64url')
    keys.set(label, { label, seed, publicKey, bytes, sign: (message) => sign(null, message, key) })
  }
  return keys.get(label)
}

/** A map of the values that are given, with its keys in encoded order. */
function mapOf(entries) {
  const inOrder = ([a], [b]) => Buffer.compare(cbor(a), cbor(b))
  return new Map(entries.filter(([, value]) => value !== undefined).sort(inOrder))
}

/** `format`, here and below, is the version whose layout and algorithm are used. */
export function payloadOf(entries, format = 2) {
  if (format === 1) return cbor(mapOf(entries))
  const own = mapOf(entries.filter(([label]) => label < 0))
  return cbor(mapOf([...entries.filter(([label]) => label >= 0), [-65_537, own]]))
}

export function seal(type, payload, key, format = 2) {
  const header = cbor(new Map().set(1, format === 1 ? -8 : -19).set(16, `cap/${type}`))
  const signed = cbor(['Signature1', header, Buffer.alloc(0), payload])
  const bytes = Buffer.concat([hex('d2'), cbor([header, new Map(), payload, key.sign(signed)])])
  return { payload, signed, bytes, id: sha256(signed).toString('hex'), text: bytes.toString('base64url') }
}

const LINK_LABELS = {
  ...{ agent: 2, audience: 3, expires: 4, notBefore: 5, nonce: 7, version: -1, signer: -2, holder: -3, parent: -4 },
  ...{ maxDepth: -5, allow: -6, deny: -7, role: -8, task: -9, context: -10, maxUses: -11, account: -12, person: -13 },
  ...{ unknownClaim: 1, unknown: -20 },
}

/**
 * Appends a link to a list of links. `fields` go on the wire as they are, over sound defaults.
 * `signedBy`, `key` (the holder's), `type` and `algorithmOf` (a version) replace the right ones,
 * and `edit` rewrites the payload before signing.
 */
export function append(chain, { format = 2, algorithmOf = format, ...changes } = {}) {
  const { signedBy, key, type = 'link', edit = (payload) => payload, ...fields } = changes
  const parent = chain.at(-1)
  const agent = `agent-${chain.length}`
  const signer = signedBy ?? parent?.key ?? testKey('root')
  const holder = key ?? testKey(typeof fields.agent === 'string' ? fields.agent : agent)
  const values = {
    ...{ version: format, agent, notBefore: NOW, expires: NOW + 3600, maxDepth: 31 },
    ...{ nonce: Buffer.alloc(format === 1 ? 12 : 8, 7), signer: format === 1 || !parent ? signer.bytes : undefined },
    ...{ holder: holder.bytes, parent: parent && hex(parent.id), ...fields },
  }
  const payload = payloadOf(
    Object.entries(values).map(([name, value]) => [LINK_LABELS[name], value]),
    format,
  )
  return [...chain, { ...seal(type, edit(payload), signer, algorithmOf), key: holder }]
}

export const forge = (...links) => links.reduce((chain, fields) => append(chain, fields), [])

const join = (prefix, chain, ...tail) => [prefix, ...chain.map(({ text }) => text), ...tail].join('.')
export const tokenOf = (chain) => join('cap1', chain)
export const credentialOf = (chain, key = chain.at(-1).key) => join('capsecret1', chain, key.seed.toString('base64url'))

/** RFC 8785, for requests whose keys are not numbers. */
const canonicalJson = (request) =>
  JSON.stringify(request, (_, value) =>
    value?.constructor === Object
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value,
  )

export function proofOf(chain, request, changes = {}) {
  const { audience = 'files.example', issuedAt = NOW, nonce = Buffer.alloc(16, 9) } = changes
  const { format = 2, version = format, algorithmOf = format } = changes
  const { link = chain.at(-1).id, signedBy = chain.at(-1).key, type = 'proof', unknown } = changes
  const labels = [3, 6, 7, -1, -2, -3, -20]
  const values = [audience, issuedAt, nonce, version, hex(link), sha256(canonicalJson(request)), unknown]
  return seal(
    type,
    payloadOf(
      labels.map((label, index) => [label, values[index]]),
      format,
    ),
    signedBy,
    algorithmOf,
  )
}

export const presentationOf = (chain, request, changes) =>
  join('capproof1', chain, proofOf(chain, request, changes).text)

/** An `edit` that swaps some bytes of the payload for others, both given in hex. */
export const replacing = (from, to) => (payload) => {
  const at = payload.indexOf(hex(from))
  if (at < 0) throw new Error(`The payload does not hold ${from}`)
  return Buffer.concat([payload.subarray(0, at), hex(to), payload.subarray(at + from.length / 2)])
}
