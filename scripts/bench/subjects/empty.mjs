import fs from 'node:fs'
import path from 'node:path'
import { runNode, timeProcess } from '../sample.mjs'
import { temporaryFolder } from './workspace.mjs'

/** What any Node process costs. */
export function empty() {
  const script = path.join(temporaryFolder(), 'empty.cjs')
  fs.writeFileSync(script, '')
  return timeProcess(() => runNode([script], { input: '' }))
}
