import { NOW, testKey } from '../../test/support/forge.mjs'
import { example, presentations, tokens } from './chains.mjs'
import { matching } from './matching.mjs'
import { messages } from './messages.mjs'
import { signatures } from './signatures.mjs'

const trusted = (label, purpose, exp) => {
  const x = testKey(label).publicKey
  return { kty: 'OKP', crv: 'Ed25519', x, kid: label, alg: 'EdDSA', use: 'sig', purpose, ...(exp && { exp }) }
}

export const files = {
  'keys/trust.json': {
    capchain_version: 1,
    keys: [trusted('root', 'root'), trusted('retired root', 'root', NOW + 60), trusted('publisher', 'publisher')],
  },
  'docs/vectors/example.json': { version: 1, ...example },
  'docs/vectors/tokens.json': { version: 1, cases: tokens },
  'docs/vectors/presentations.json': { version: 1, cases: presentations },
  'docs/vectors/messages.json': { version: 1, ...messages },
  'docs/vectors/matching.json': { version: 1, cases: matching },
  'docs/vectors/signatures.json': { version: 1, cases: signatures },
}
