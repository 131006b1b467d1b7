import path from 'node:path'
import { attempt } from '../../core/errors.js'
import { readText } from '../../store/files.js'

/** Where a sub-agent came from, as far as the host says. */
export interface SpawnMetadata {
  readonly spawn?: string | undefined
  /** The host's id for the parent. */
  readonly parent?: string | undefined
  /** A teammate's. The host announces it with its name in place of its type. */
  readonly type?: string | undefined
}

/** Claude Code names a sub-agent's spawn only in a file beside the transcript, written before its first call. */
export function readSpawnMetadata(sideFolder: string | undefined, hostId: string): SpawnMetadata {
  if (sideFolder === undefined || /[\\/]/.test(hostId)) return {}
  // The file is undocumented. Without it the agent gets no more than every candidate spawn would give.
  const metadata = attempt(() => JSON.parse(readText(path.join(sideFolder, `agent-${hostId}.meta.json`))))
  if (!metadata) return {}
  const { toolUseId, parentAgentId, taskKind, spawnedAgentType } = metadata
  const type = taskKind === 'in_process_teammate' ? (textOrNothing(spawnedAgentType) ?? 'general-purpose') : undefined
  return { spawn: textOrNothing(toolUseId), parent: textOrNothing(parentAgentId), type }
}

const textOrNothing = (value: unknown): string | undefined =>
  typeof value === 'string' && value !== '' ? value : undefined
