import fs from 'node:fs'
import path from 'node:path'
import type { TreeNeed } from '../../accesses/need.js'
import type { Refusal } from '../refusal.js'
import type { Settler } from '../settler.js'

/** Refuses if the folder, or anything that is really under it, is refused. */
export function settleTree({ scope, path: folder, denyOnly }: TreeNeed, settler: Settler): Refusal | undefined {
  const isFolder = fs.statSync(folder, { throwIfNoEntry: false })?.isDirectory()
  for (const name of ['', ...(isFolder ? fs.readdirSync(folder, { recursive: true, encoding: 'utf8' }) : [])]) {
    const refusal = settler.settle({ need: 'path', scope, path: path.join(folder, name), denyOnly })
    if (refusal) return refusal
  }
  return undefined
}
