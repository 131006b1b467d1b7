// What both systems are asked to do. Each link names its agent, drops a tool, goes one folder deeper and expires sooner.
const TOOLS = ['search', 'fetch', 'read_file', 'write_file', 'list_dir', 'run_tests', 'lint', 'deploy']

const folderAt = (level) => `/srv/app/${Array.from({ length: level }, (_, index) => `d${index}/`).join('')}`

/** The link at `level`, counted from 0. */
export const linkAt = (level) => ({
  agent: `agent-${level}`,
  tools: TOOLS.slice(0, TOOLS.length - level),
  folder: folderAt(level),
  ttl: 3600 - 60 * level,
})

/** The same with one rule a link, where a token's fixed costs weigh most. */
export const smallLinkAt = (level) => ({ ...linkAt(level), tools: [] })

export const allowedPath = (depth) => `${folderAt(depth - 1)}index.ts`

/** The link above the leaf allows this, so only the leaf refuses it. */
export const refusedPath = (depth) => (depth === 1 ? '/srv/index.ts' : allowedPath(depth - 1))

/** A new string, as one that came over a wire: flat, and not yet hashed. */
export const received = (text) => Buffer.from(text, 'latin1').toString('latin1')

/** `subject` is capchain.mjs or biscuit.mjs. */
export async function chainOf(subject, depth, termsAt = linkAt) {
  let token
  for (let level = 0; level < depth; level++) token = await subject.mint(token, subject.prepare(termsAt(level)))
  return token
}
