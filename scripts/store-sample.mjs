// Usage: node scripts/store-sample.mjs NAME
// Saves a small workspace in today's formats as test/stored/NAME, for every later release to open. Run it when a
// format's version rises, and never change a sample that is there. Its keys are made for it, and guard nothing.
import { spawnSync } from 'node:child_process'
import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import { gzipSync } from 'node:zlib'
import { Holder } from '../dist/lib/core/index.js'
import { signRevocation } from '../dist/lib/guard/index.js'
import { loadSqlite } from '../dist/lib/store/sqlite.js'

const POLICY = `version: 1
main: lead
deny: ["read,write memory:secrets"]
roles:
  lead: { allow: ["read,write memory:*"], delegates: [coder] }
  coder: { allow: ["read,write file:**"] }
requests:
  rules:
    - { allow: ["execute tool:deploy"], approval: true }
`

const target = path.resolve('test/stored', process.argv[2])
fs.mkdirSync(target)
const base = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'sample-')))
const root = path.join(base, 'shop')
const save = (name, content) => fs.writeFileSync(path.join(target, name), content)

function capchain(line, { input, status = 0 } = {}) {
  const args = line.match(/"[^"]*"|\S+/g).map((word) => word.replaceAll('"', ''))
  const env = { HOME: base, CAPCHAIN_HOME: path.join(base, 'state') }
  const result = spawnSync(process.execPath, [path.resolve('dist/capchain.cjs'), ...args], { cwd: root, env, input })
  if (result.status !== status) throw new Error(`${line}: ${result.stderr}`)
  return String(result.stdout)
}

const hook = (event, status) =>
  capchain('hook --workspace .', {
    input: JSON.stringify({ hook_event_name: 'PreToolUse', session_id: 's1', ...event }),
    status,
  })

fs.mkdirSync(path.join(root, '.capchain'), { recursive: true })
fs.writeFileSync(path.join(root, '.capchain/policy.yaml'), POLICY)
const { state } = JSON.parse(capchain('init --json'))
capchain('token mint --agent lead --role lead')
capchain('token mint --agent worker --from lead --allow "read,write memory:*"')
save('revoked.token', capchain('token mint --agent gone --from lead --allow "read memory:*"'))
capchain('revoke --agent gone')
capchain('claims revoke --agent worker --claim scope:write')
capchain('audit archive --keep 0')

const prompt = '```capchain\nonly: ["write file:src/**"]\nmax_uses: 2\n```'
const coder = { agent_id: 'coder-1', agent_type: 'coder' }
hook({ tool_name: 'Agent', tool_use_id: 't1', tool_input: { subagent_type: 'coder', prompt } })
hook({ ...coder, hook_event_name: 'SubagentStart' })
hook({ ...coder, tool_name: 'Write', tool_input: { file_path: 'src/a.ts' } })
hook({ tool_name: 'deploy', tool_input: {} }, 2)

const credential = capchain('token export --agent worker --credential')
const worker = Holder.from(credential)
save('worker.credential', credential)
save('worker.presentation', await worker.present({ audience: 'db', request: { scope: 'read', resource: 'memory:a' } }))
save('worker.revocation', await signRevocation(worker.signer, { token: worker.token }))
capchain(`revocations publish --out "${path.join(target, 'revocations.list')}"`)
save('audit.jsonl', capchain('audit export'))
save('made', new Date().toISOString())

// The compiled policy is only a cache, and all the rest must be in the one file.
const db = new (loadSqlite().DatabaseSync)(path.join(state, 'store.db'))
db.exec(`DELETE FROM settings WHERE name = 'policy'; VACUUM INTO '${path.join(base, 'store.db')}'`)
db.close()
fs.cpSync(path.join(root, '.capchain'), path.join(target, 'project'), { recursive: true })
fs.cpSync(state, path.join(target, 'state'), { recursive: true, filter: (file) => !file.includes('store.db') })
save('state/store.db.gz', gzipSync(fs.readFileSync(path.join(base, 'store.db'))))
fs.rmSync(base, { recursive: true })
