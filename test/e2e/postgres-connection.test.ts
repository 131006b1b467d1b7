// Connection URLs, against real servers. Where TLS is concerned, psql says what is right.
import { execFileSync, spawnSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest'
import { PostgresConnection } from '../../packages/store/postgres-connection.js'
import { eventually, family, service } from '../support/service.js'
import { freePort, startPgBouncer, startPostgres } from './support/postgres.js'

const USES_TLS = 'SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()'
let plain: Awaited<ReturnType<typeof startPostgres>>
let secure: typeof plain
let data: string

function certify(folder, user) {
  data = folder
  for (const name of ['server', 'other']) {
    const request = `req -x509 -newkey rsa:2048 -nodes -keyout ${name}.key -out ${name}.crt -subj /CN=${name}`
    const names = ['-addext', 'subjectAltName=DNS:localhost']
    execFileSync('openssl', [...request.split(' '), ...names], { ...user, cwd: folder, stdio: 'pipe' })
  }
  fs.appendFileSync(path.join(folder, 'postgresql.conf'), 'ssl = on\n')
}

beforeAll(async () => {
  ;[plain, secure] = await Promise.all([startPostgres(), startPostgres({ prepare: certify })])
})
afterAll(() => Promise.all([plain.remove(), secure.remove()]))

async function ask(url, sql) {
  const connection = new PostgresConnection(url)
  return connection.query(sql).finally(() => connection.close())
}

test('behind PgBouncer, the service starts and its budgets are exact', async () => {
  const tree = await family()
  const api = await service({ trust: tree.trust, database: await startPgBouncer(await plain.newDatabase()) })
  const limited = await tree.child(tree.lead, 'limited', { maxUses: 7 })
  const codes = await Promise.all(Array.from({ length: 30 }, () => api.authorize(limited)))
  expect(codes.sort()).toEqual([...Array(7).fill('allowed'), ...Array(23).fill('budget_spent')])
  await api.revoke(tree.root, tree.coder)
  expect(await api.authorize(tree.helper)).toBe('revoked')
})

test('behind PgBouncer, a transaction that is left idle still has a time limit', async () => {
  const connection = new PostgresConnection(await startPgBouncer(await plain.newDatabase()))
  onTestFinished(() => connection.close())
  const rows = await connection.transaction((query) => query('SHOW idle_in_transaction_session_timeout'))
  expect(rows).toEqual([{ idle_in_transaction_session_timeout: '5s' }])
})

describe.each(['', 'disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'])('sslmode=%s', (mode) => {
  test('connects, and uses TLS, just when psql does', async () => {
    vi.stubEnv('HOME', data)
    onTestFinished(() => vi.unstubAllEnvs())
    for (const address of [`127.0.0.1:${plain.port}`, `127.0.0.1:${secure.port}`, `localhost:${secure.port}`]) {
      for (const root of ['', 'server', 'other']) {
        const settings = [mode && `sslmode=${mode}`, root && `sslrootcert=${data}/${root}.crt`].filter(Boolean)
        const url = `postgres://capchain@${address}/postgres?${settings.join('&')}`
        const { status, stdout } = spawnSync('psql', ['-XAtc', USES_TLS, url], { encoding: 'utf8' })
        const ours = await ask(url, USES_TLS).then(
          ([{ ssl }]) => ssl,
          () => 'refused',
        )
        expect(ours, url).toBe(status === 0 ? stdout.trim() === 't' : 'refused')
      }
    }
  })
})

test('of several hosts, the one that takes writes is used, also after a failover', async () => {
  const primary = await startPostgres()
  onTestFinished(primary.remove)
  const standbyOf = await primary.newDatabase()
  const standby = await startPostgres({ standbyOf })
  onTestFinished(standby.remove)
  const hosts = [await freePort(), standby.port, primary.port].map((port) => `127.0.0.1:${port}`)
  const tree = await family()
  const api = await service({ trust: tree.trust, database: `postgres://capchain@${hosts}/test1` })
  await api.revoke(tree.root, tree.coder)
  const copied = ['-XAtc', 'SELECT count(*) FROM capchain_revocations', `postgres://capchain@${hosts[1]}/test1`]
  await eventually(() => spawnSync('psql', copied, { encoding: 'utf8' }).stdout).toBe('1\n')
  await primary.crash()
  expect(await api.ask(await api.present(tree.lead))).toMatchObject({ status: 503 })
  await standby.promote()
  await eventually(() => api.authorize(tree.lead)).toBe('allowed')
  expect(await api.authorize(tree.helper)).toBe('revoked')
})

test('hosts and ports may be settings, and a failure names each host but no password', async () => {
  const dead = await freePort()
  const url = `postgres://capchain:hunter2@/postgres?host=127.0.0.1,127.0.0.1&port=${dead},`
  expect(await ask(`${url}${plain.port}\r\n`, 'SELECT 1 AS one')).toEqual([{ one: 1 }])
  const { message } = await ask(`${url}${plain.port}&sslmode=require`, 'SELECT 1').catch((error) => error)
  expect(message).toMatch(new RegExp(`:${dead}: .*ECONNREFUSED.*:${plain.port}: .*SSL`))
  expect(message).not.toContain('hunter2')
})

test.each([
  ['mysql://db/x', /starts with postgres:/],
  ['postgres://db/x?sslmode=on', /sslmode is one of/],
  ['postgres://me:pass/word@db/x', /bad host or port/],
  ['postgres://%zz/x', /bad host or port/],
  ['postgres://a,b,c/x?port=1,2', /3 hosts and 2 ports/],
  ['postgres://db/x?sslrootcert=/no/such.crt', /Cannot read sslrootcert/],
  ['postgres://db/x?target_session_attrs=standby', /cannot write/],
])('%s is refused with its cause', (url, cause) => {
  expect(() => new PostgresConnection(url)).toThrow(cause)
})
