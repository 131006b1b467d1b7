// Writes docs/vectors/*.json and keys/trust.json. The expected results are stated here, never taken from capchain.
import { writeFileSync } from 'node:fs'
import { files } from './files.mjs'

for (const [path, content] of Object.entries(files)) {
  writeFileSync(new URL(`../../${path}`, import.meta.url), `${JSON.stringify(content, null, 2)}\n`)
}
