import { isSpawn, spawnedType, toolsKeptBy } from '../../accesses/tools/builtin-tools.js'
import { CapchainError, messageOf } from '../../core/errors.js'
import { joinContexts } from '../../core/rules/claim.js'
import type { AgentRecord } from '../../store/agents.js'
import type { Spawn } from '../../store/spawns.js'
import { issuedChain, type ResolvedGrant } from '../agents/grants.js'
import { maskSecrets } from '../workspace/audit-mask.js'
import type { Call } from './call.js'

/** The spawn that a host's call asks for, before its task block is read. */
export function bareSpawn({ caller, tool, server, input = {} }: Call, parent: AgentRecord): Spawn | undefined {
  if (!('host' in caller) || !isSpawn(tool) || server !== undefined) return undefined
  const { session, call: id = crypto.randomUUID() } = caller.host
  const narrowing = { description: descriptionIn(input), deny: [] }
  return { session, id, parent: parent.id, type: spawnedType(input), narrowing, state: 'open' }
}

const LONGEST_DESCRIPTION = 60

/** The spawning agent's own words, which people will see: on one line, short, and with no secret. */
function descriptionIn({ description }: NonNullable<Call['input']>): string | undefined {
  if (typeof description !== 'string') return undefined
  const characters = [...maskSecrets(description).toWellFormed().replace(/\s+/g, ' ').replaceAll('"', "'").trim()]
  const end = characters.length > LONGEST_DESCRIPTION ? '…' : ''
  return characters.slice(0, LONGEST_DESCRIPTION).join('') + end || undefined
}

/** `parent` is the spawning agent's first grant. Throws `bad_task_block`. */
export async function narrowed(
  spawn: Spawn,
  call: Call,
  parent: ResolvedGrant | undefined,
  now: number,
): Promise<Spawn> {
  const prompt = String(call.input?.prompt)
  if (!/capchain/i.test(prompt)) return spawn
  const block = (await import('../../policy/task-block.js')).parseTaskBlock(prompt, toolsKeptBy)
  if (!block) return spawn
  const { ttl, ...narrowing } = block
  const above = narrowing.context && parent?.issued?.token ? issuedChain(parent.issued).links : []
  try {
    joinContexts(...above.map(({ context }) => context), narrowing.context)
  } catch (error) {
    throw new CapchainError('bad_task_block', messageOf(error), 'A sub-agent keeps your context; leave that key out.')
  }
  return {
    ...spawn,
    narrowing: { ...spawn.narrowing, ...narrowing, deadline: ttl === undefined ? undefined : now + ttl },
  }
}
