// The least that a hook on Biscuit would do: read the call, verify a token, check revocation, decide, and log a line.
import fs from 'node:fs'
import { Biscuit, PublicKey, SignatureAlgorithm } from '@biscuit-auth/biscuit-wasm'
import { authorize } from './biscuit-authorize.mjs'

const { root, text, revoked } = JSON.parse(fs.readFileSync('state.json', 'utf8'))
const path = JSON.parse(fs.readFileSync(0, 'utf8')).tool_input.file_path
const token = Biscuit.fromBase64(text, PublicKey.fromString(root, SignatureAlgorithm.Ed25519))
const live = !token.getRevocationIdentifiers().some((id) => revoked.includes(id))
const allowed = live && authorize(token, 'write', `file:${path}`, Date.now())
fs.appendFileSync('audit.jsonl', `${JSON.stringify({ path, allowed })}\n`)
process.exit(allowed ? 0 : 2)
