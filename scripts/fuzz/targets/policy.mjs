// policy.yaml. It compiles to rules that fit in a link, or is refused as `invalid_policy`.
import { compilePolicy } from '../../../dist/lib/policy/compile.js'
import { rightsOf } from '../../../dist/lib/policy/rights.js'
import { assertFitsLink, unlessRefused } from '../expect.mjs'

export const seeds = [
  'deny:\n  - rule: read file:/**/.env.*\n    except: ["file:/**/.env.example"]\nroles:\n  a: { delegates: [b] }\n  b: {}',
  'roles:\n  a:\n    match: [coder, x-*]\n    ttl: 1h\n    allow: ["execute cmd:npm test"]\n    claims: [scope:read]',
  'roles: { a: { extends: [b] }, b: { deny: [execute tool:x] } }\ntools:\n  t: { server: s, requires: [scope:admin] }',
  'roles: { a: {} }\ntools:\n  q: { sql: { argument: sql, dialect: postgres } }\n  m: { accesses: ["write file:{to}"] }',
].map((text) => `version: 1\nmain: a\n${text}`)
export const words = [
  ...'"\'[]{},#\n*ab',
  ': ',
  '- ',
  '  ',
  '&a ',
  '*a',
  '!!binary ',
  '<<: ',
  '? ',
  '---\n',
  'null',
  'extends',
]

export function check(text) {
  const policy = unlessRefused('invalid_policy', () => compilePolicy([{ name: 'policy.yaml', text }]))
  for (const { name } of policy?.roles ?? []) {
    const { allow, deny } = rightsOf(policy, { id: 'agent', role: name, attributes: {} })
    for (const rule of [...allow, ...deny]) assertFitsLink(rule)
  }
  return policy !== undefined
}
