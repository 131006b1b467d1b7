import { fileName, isInside } from '../../accesses/files/real-path.js'
import { file } from '../../core/rules/kinds/file.js'
import { SCOPE_BITS } from '../../core/rules/rule.js'
import { canonicalAccess } from '../../core/rules/target.js'
import type { ActiveToken, Principal } from '../authorize/principal.js'

function writesIn({ rights }: ActiveToken, workspace: string): boolean {
  const samples = rights.chain.links
    .flatMap(({ allow, deny }) => [...allow, ...deny])
    .filter((rule) => rule.kind === 'file' && rule.concerns({ bit: SCOPE_BITS.write, kind: 'file' }))
    .flatMap(({ patterns, except = [] }) => [...patterns, ...except].map(file.sample))
  return [workspace, ...samples].some(
    (name) =>
      isInside(name, workspace) &&
      rights.evaluate(canonicalAccess({ scope: 'write', resource: `file:${name}` })).code === 'allowed',
  )
}

/** It may neither run any program that it likes, nor write anywhere in the workspace. */
export const canOnlyRead = ({ tokens }: Principal, root: string): boolean =>
  !tokens.some((token) => token.rights.grantsAll('execute', 'cmd') || writesIn(token, fileName(root)))
