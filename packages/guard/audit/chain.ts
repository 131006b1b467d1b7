import type { Chain } from '../../core/format/chain.js'
import type { AuditEntry } from '../../store/audit-log.js'

/** A chain as the audit log keeps it. */
export const auditChain = ({ links }: Chain): AuditEntry['chain'] =>
  links.map(({ id, agent, holder, signer }, index) => ({ id, agent, holder, signer: index === 0 ? signer : undefined }))
