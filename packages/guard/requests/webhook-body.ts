// `type`, `timestamp` and `data` are for programs, as in Standard Webhooks. `text` and `blocks` are for Slack.
import path from 'node:path'
import { formatTime } from '../../core/duration.js'
import { masked, maskSecrets } from '../workspace/audit-mask.js'
import { printable } from '../workspace/printable.js'
import type { Workspace } from '../workspace/workspace.js'
import type { PendingRequest } from './approvals.js'
import { rowsOf } from './describe.js'

/** Slack takes 50 blocks, each of 3,000 characters, and escaping can make one character five. */
const MOST_RIGHTS = 10
const MOST_CHARACTERS = 500

export function pendingBody(workspace: Workspace, request: PendingRequest): string {
  const { terms } = request
  const left = terms.rights.length - MOST_RIGHTS
  const rights = [...terms.rights.slice(0, MOST_RIGHTS), ...(left > 0 ? [`${left} more rights`] : [])]
  const rows = rowsOf(workspace, { ...request, terms: { ...terms, rights } })
  return bodyOf(workspace, 'request.pending', terms.created, `Request ${terms.id} waits for approval`, {
    data: { request: masked(terms) },
    lines: [
      ...rows.map(([name, value]) => `${name || 'and'}: ${maskSecrets(value)}`),
      `It lapses at ${formatTime(terms.expires)}. In the project, read it in full with: capchain requests list`,
      `Then run: capchain requests approve ${terms.id}, or: capchain requests deny ${terms.id}`,
    ],
  })
}

export const testBody = (workspace: Workspace): string =>
  bodyOf(workspace, 'webhook.test', workspace.now(), 'This is a test. Requests for approval will come here', {})

/** Slack reads `text` as markup, so it holds only our own words. */
function bodyOf(
  { location }: Workspace,
  type: string,
  time: number,
  headline: string,
  { data = {}, lines = [] }: { data?: object; lines?: readonly string[] },
): string {
  const project = path.basename(location.root)
  const text = `capchain: ${headline}`
  const blocks = [text, `project: ${project}`, ...lines].map(plainBlock)
  const noPreviews = { unfurl_links: false, unfurl_media: false }
  return JSON.stringify({ type, timestamp: formatTime(time), data: { project, ...data }, text, blocks, ...noPreviews })
}

function plainBlock(line: string): object {
  const whole = printable(line)
  const shown = whole.length > MOST_CHARACTERS ? `${whole.slice(0, MOST_CHARACTERS)}… (cut)` : whole
  const text = shown.toWellFormed().replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;')
  return { type: 'section', text: { type: 'plain_text', text, emoji: false } }
}
