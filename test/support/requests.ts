export const offering = (...rules) => ({ requests: { rules } })
export const tables = offering({ allow: ['read table:*'], ttl: '2m' })
export const orders = { allow: ['read table:orders'] }
export const rich = { manager: { allow: ['read,write table:*', 'read,write file:**'] } }
export const agentsOf = (lease) => [...new Set(lease.holder.chain.links.map(({ agent }) => agent))]
