// Usage: fill.mjs WORKSPACE STATE_HOME ENTRIES. Adds live entries for random links, and prints the last one's id.
import { initWorkspace } from '../../../dist/lib/guard/lifecycle/init.js'

const [root, stateHome, entries] = process.argv.slice(2)
const { workspace } = initWorkspace({ workspace: root, stateHome })
const { db } = workspace.store
db.exec('PRAGMA cache_size = -200000')
db.run(
  `WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT ?)
   INSERT INTO revocations (kind, target, claim, expires) SELECT 'link', lower(hex(randomblob(32))), '', ? FROM n`,
  Number(entries),
  workspace.now() + 86_400,
)
process.stdout.write(db.get('SELECT target FROM revocations ORDER BY sequence DESC LIMIT 1')?.target ?? '')
workspace.close()
