// Biscuit's side of the workload, at its best. Node 20 needs --experimental-wasm-modules to load it.
import { Biscuit, KeyPair, SignatureAlgorithm } from '@biscuit-auth/biscuit-wasm'
import { authorize } from './biscuit-authorize.mjs'

const root = new KeyPair(SignatureAlgorithm.Ed25519)
export const publicKey = root.getPublicKey()

/** It leaks, and growing its heap page by page is slow. An input that it refuses grows the heap once, up front. */
export function growHeap() {
  try {
    Biscuit.fromBytes(new Uint8Array(2 ** 30), publicKey)
  } catch {}
}

/** One fact for the request, and only names from its built-in table: its smallest and fastest spelling. */
export function prepare({ agent, tools, folder, ttl }) {
  const expiry = new Date(Date.now() + ttl * 1000).toISOString().replace(/\.\d+/, '')
  const names = JSON.stringify(tools.map((tool) => `tool:${tool}`))
  const orTools = tools.length > 0 ? ` or operation("execute", $resource), ${names}.contains($resource)` : ''
  return `user("${agent}");
    check if time($time), $time < ${expiry};
    check if operation("write", $resource), $resource.starts_with("file:${folder}")${orTools};`
}

export function mint(parent, code) {
  const builder = parent ? Biscuit.block_builder() : Biscuit.builder()
  builder.addCode(code)
  if (!parent) return builder.build(root.getPrivateKey())
  const token = parent.appendBlock(builder)
  builder.free()
  return token
}

export const textOf = (token) => token.toBase64()
export const release = (token) => token.free()

export function createChecker() {
  const revoked = new Set()
  const known = new Map()
  let skew = 0
  const open = (text) => {
    const token = Biscuit.fromBase64(text, publicKey)
    return { token, ids: token.getRevocationIdentifiers() }
  }
  const decide = ({ token, ids }, scope, resource) =>
    !ids.some((id) => revoked.has(id)) && authorize(token, scope, resource, Date.now() + skew)
  return {
    first(text, scope, resource) {
      const opened = open(text)
      const allowed = decide(opened, scope, resource)
      opened.token.free()
      return allowed
    },
    /** Keeps the verified token, which Biscuit leaves to its caller. */
    again(text, scope, resource) {
      if (!known.has(text)) known.set(text, open(text))
      return decide(known.get(text), scope, resource)
    },
    revoke: (token) => revoked.add(token.getRevocationIdentifiers().at(-1)),
    skewClock: (milliseconds) => {
      skew = milliseconds
    },
  }
}
