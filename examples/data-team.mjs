// A manager and three workers, who start with nothing and ask for a real database and real files when a task needs them.
// The rules are in data-team.policy.yaml. Run: node examples/data-team.mjs
import fs from 'node:fs'
import path from 'node:path'
import { fileTool, Guard, sqliteTool } from 'capchain/guard'
import { runAsScript } from './stage.mjs'

export const title = 'Ask when a task needs it'

export async function play(stage) {
  const policy = fs.readFileSync(new URL('data-team.policy.yaml', import.meta.url), 'utf8')
  const guard = Guard.temporary({ policy, clock: stage.clock })
  try {
    await playWith(guard, stage)
  } finally {
    guard.close()
  }
}

async function playWith(guard, stage) {
  const database = guard.register(sqliteTool({ file: path.join(guard.folder, 'plant.db') }))
  const files = guard.register(fileTool({ base: guard.folder }))
  await furnish(guard, database)

  const manager = await guard.spawn({ agent: 'manager', role: 'manager' })
  const analyst = await manager.spawn({ agent: 'analyst', role: 'worker' })
  const reporter = await manager.spawn({ agent: 'reporter', role: 'worker' })
  const loader = await manager.spawn({ agent: 'loader', role: 'worker' })

  async function ask(worker, tool, type) {
    const lease = await worker.request({ tool: tool.name, type, task: `${type}-1`, purpose: 'The daily run' })
    stage.token(lease.holder, guard.folder)
    return lease
  }
  const query = (expected, lease, sql) =>
    stage.step(expected, lease.holder.agent, sql, async () => describeRows(await lease.call(database, { sql })))
  const useFile = (expected, lease, action, file, content) =>
    stage.step(expected, lease.holder.agent, `${action} ${file}`, async () => {
      const result = await lease.call(files, { action, path: file, content })
      return result.content?.trim() ?? `${result.bytes} bytes written`
    })

  stage.scene('1. Sensitive analysis: read-only, for 60 s')
  const sensitive = await ask(analyst, database, 'sensitive_data_analysis')
  await query('allowed', sensitive, 'SELECT name FROM sensors WHERE id = 1')

  stage.scene('2. A report: read-only, for 300 s, and at most 1,000 of the 2,500 rows')
  const report = await ask(reporter, database, 'report_generation')
  await query('allowed', report, 'SELECT * FROM readings')

  stage.scene('3. Ingestion: read and write for 120 s, as the manager holds provision_write_db_access')
  const ingestion = await ask(loader, database, 'data_ingestion')
  await query('allowed', ingestion, "INSERT INTO sensors VALUES (2, 'pump')")
  await query('allowed', ingestion, "UPDATE sensors SET name = 'main pump' WHERE id = 2")
  await query('not_granted', ingestion, 'DROP TABLE sensors')

  stage.scene('   Under a manager without that capability, the same request is cut to read-only')
  const deputy = await guard.spawn({ agent: 'deputy', allow: ['execute tool:database', 'read,write table:*'] })
  const intern = await deputy.spawn({ agent: 'intern', role: 'worker' })
  await query('not_granted', await ask(intern, database, 'data_ingestion'), "INSERT INTO sensors VALUES (3, 'fan')")

  stage.scene('4. Any other task: read-only by default')
  const other = await ask(analyst, database, 'curiosity')
  await query('not_granted', other, "UPDATE sensors SET name = 'gone' WHERE id = 1")
  await query('allowed', other, 'SELECT name FROM sensors WHERE id = 1')
  await other.release()

  stage.scene('5. Files: one folder for each task, and nothing outside it')
  const logs = await ask(analyst, files, 'log_analysis')
  const exports = await ask(reporter, files, 'report_export')
  await useFile('allowed', logs, 'read', 'logs/app.log')
  await useFile('not_granted', logs, 'write', 'logs/app.log', 'nothing happened')
  await useFile('not_granted', logs, 'read', 'logs/../payroll.csv')
  await useFile('allowed', exports, 'write', 'exports/report.txt', 'All is well')
  await useFile('allowed', exports, 'read', 'exports/report.txt')
  await useFile('not_granted', exports, 'write', 'payroll.csv', '')

  stage.scene('6. After 65 s the first token has expired')
  stage.wait(65)
  await query('expired', sensitive, 'SELECT name FROM sensors WHERE id = 1')
  stage.scene('   A new request succeeds')
  const again = await ask(analyst, database, 'sensitive_data_analysis')
  await query('allowed', again, 'SELECT name FROM sensors WHERE id = 2')

  stage.scene("7. The manager revokes the reporter's token, which fails at once")
  await manager.revoke(report.holder.id)
  await query('revoked', report, 'SELECT count(*) FROM readings')
  stage.scene('   It may ask again')
  const second = await ask(reporter, database, 'report_generation')
  await query('allowed', second, 'SELECT count(*) FROM readings')
  stage.scene('   Revoking the manager stops all three')
  guard.revoke({ agent: 'manager' })
  for (const lease of [again, second, ingestion]) await query('revoked', lease, 'SELECT count(*) FROM readings')
}

function describeRows({ rows, truncated, changes }) {
  if (changes > 0) return `${changes} row changed`
  return rows.length === 1
    ? JSON.stringify(rows[0])
    : `${rows.length} rows${truncated ? ', and more were held back' : ''}`
}

/** The files, and a database that a short-lived administrator fills through the same tool. */
async function furnish(guard, database) {
  const write = (file, text) => fs.writeFileSync(path.join(guard.folder, file), text)
  fs.mkdirSync(path.join(guard.folder, 'logs'))
  write('logs/app.log', 'boiler started\n')
  write('payroll.csv', 'name,pay\n')
  write('plant.db', '')
  const admin = await guard.spawn({
    agent: 'admin',
    allow: ['execute tool:database', 'write,admin table:*'],
    ttl: '1m',
  })
  const holder = await admin.holder()
  for (const sql of [
    'CREATE TABLE sensors (id INTEGER PRIMARY KEY, name TEXT)',
    "INSERT INTO sensors VALUES (1, 'boiler')",
    'CREATE TABLE readings AS WITH n (i) AS (SELECT 1 UNION SELECT i + 1 FROM n LIMIT 2500) SELECT i, i % 90 AS value FROM n',
  ]) {
    const request = { tool: database.name, input: { sql } }
    await database.call(await holder.present({ audience: database.audience, request }), request.input)
  }
}

runAsScript(import.meta.url, play)
