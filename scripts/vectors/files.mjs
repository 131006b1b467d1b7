import { NOW, testKey } from '../../test/support/forge.mjs'
import { chainVectors } from './chains.mjs'
import { checkpoints } from './checkpoints.mjs'
import { matching } from './matching.mjs'
import { messageVectors } from './messages.mjs'
import { signatures } from './signatures.mjs'

const trusted = (label, purpose, exp) => {
  const x = testKey(label).publicKey
  return { kty: 'OKP', crv: 'Ed25519', x, kid: label, alg: 'EdDSA', use: 'sig', purpose, ...(exp && { exp }) }
}

function signedIn(folder, version) {
  const { example, tokens, presentations } = chainVectors(version)
  return {
    [`${folder}/example.json`]: { version, ...example },
    [`${folder}/tokens.json`]: { version, cases: tokens },
    [`${folder}/presentations.json`]: { version, cases: presentations },
    [`${folder}/messages.json`]: { version, ...messageVectors(version) },
  }
}

export const files = {
  'keys/trust.json': {
    capchain_version: 1,
    keys: [trusted('root', 'root'), trusted('retired root', 'root', NOW + 60), trusted('publisher', 'publisher')],
  },
  ...signedIn('docs/vectors', 1),
  ...signedIn('docs/vectors/v2', 2),
  'docs/vectors/checkpoints.json': { version: 1, ...checkpoints },
  'docs/vectors/matching.json': { version: 1, cases: matching },
  'docs/vectors/signatures.json': { version: 1, cases: signatures },
}
