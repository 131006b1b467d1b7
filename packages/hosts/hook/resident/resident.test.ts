import { spawnSync } from 'node:child_process'
import { once } from 'node:events'
import fs from 'node:fs'
import net from 'node:net'
import path from 'node:path'
import { text } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import fc from 'fast-check'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { copyOfBuild } from '../../../../test/support/installing.js'
import { project } from '../../../../test/support/project.js'
import { isAlive, NO_NODE, withResident } from '../../../../test/support/resident.js'
import { family, service } from '../../../../test/support/service.js'

const POLICY = {
  main: 'lead',
  deny: ['read file:secret/**', 'execute cmd:rm'],
  roles: {
    lead: { allow: ['read file:/**', 'write file:**', 'execute cmd:*'], delegates: ['worker'] },
    worker: { allow: ['read file:**'] },
  },
}

const read = (file_path, who) => ({ ...who, tool_name: 'Read', tool_input: { file_path } })
const bash = (command) => ({ tool_name: 'Bash', tool_input: { command } })
const eventually = (check) => vi.waitFor(check, { timeout: 20_000 })
const leaves = (pid) => eventually(() => expect(isAlive(pid)).toBe(false))

async function started(options) {
  const shop = project({ policy: POLICY })
  const hooks = await withResident(shop, options?.(shop))
  await hooks.start()
  const decisions = () =>
    shop.workspace.store.db.all('SELECT * FROM audit').filter((row) => JSON.stringify(row).includes('Read'))
  return { ...shop, ...hooks, first: hooks.resident(), decisions }
}

/** A socket's path may be only about 100 bytes long. */
function shortPathOf({ base }, { folder, socket }) {
  fs.symlinkSync(folder, path.join(base, 'r'))
  return path.join(base, 'r', socket)
}

describe('it answers as the one-shot hook does', () => {
  test('whatever the input, and with no Node started', async () => {
    const { ask, run, root, payload } = await started()
    const whole = JSON.stringify(payload(read('a')))
    const large = payload({ tool_name: 'Write', tool_input: { file_path: 'a', content: 'é"}\n'.repeat(500_000) } })
    const inputs = [whole, `\uFEFF${whole}\r\n`, whole.slice(0, -1), '', '[]', '['.repeat(5000), JSON.stringify(large)]
    for (const input of inputs) {
      const { code, ...reply } = await ask(input, NO_NODE)
      expect(reply).toEqual(await run(['hook', '--workspace', root, '--auto-deny'], { input }))
    }
    expect(await ask(read('secret/日本語'), { ...NO_NODE, keepOpen: true })).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/^capchain: denied_by_rule: .*日本語/),
    })
    expect((await ask(bash('$X'), { ...NO_NODE, args: ['--workspace', root] })).code).toBe('ask')
    expect((await ask(read('a'), { ...NO_NODE, args: ['--wrong'] })).code).toBe('invalid_input')
  })

  test("with the caller's variables and folder, and not the first caller's", async () => {
    const { ask, base, root, link } = await started()
    link(path.join(base, 'bin/tidy'), '/bin/rm')
    expect((await ask(bash('tidy a'), { env: { PATH: `${base}/bin` } })).code).toBe('denied_by_rule')
    expect((await ask(bash('tidy a'), NO_NODE)).code).toBe('allowed')
    expect((await ask(read('~/a'), { env: { HOME: path.join(root, 'secret') } })).code).toBe('denied_by_rule')
    const relative = { cwd: base, args: ['--workspace', 'shop'], ...NO_NODE }
    expect((await ask(read('secret/a'), relative)).code).toBe('denied_by_rule')
  })

  test('an edit, a revocation, a reset and a lost store each hold from the next call', async () => {
    const { ask, setPolicy, spawn, run, workspace, resident, first } = await started()
    const codeOf = async (event) => (await ask(event, NO_NODE)).code
    const who = await spawn({}, 'w', 'worker')
    expect(await codeOf(read('a', who))).toBe('allowed')
    await run(['revoke', '--agent', 'w'])
    expect(await codeOf(read('a', who))).toBe('revoked')
    setPolicy({ ...POLICY, deny: ['read file:a'] })
    expect(await codeOf(read('a'))).toBe('denied_by_rule')
    await run(['init', '--reset'])
    expect([await codeOf(read('b')), await codeOf(read('b', who))]).toEqual(['allowed', 'unknown_agent'])
    fs.rmSync(workspace.store.db.file)
    expect(await codeOf(read('b'))).toBe('internal_error')
    expect(resident().pid).toBe(first.pid)
  })
})

test('the client is strict Perl', () => {
  const client = path.join(import.meta.dirname, 'client.pl')
  expect(spawnSync('perl', ['-Mstrict', '-c', client], { encoding: 'utf8' }).stderr).toContain('syntax OK')
})

describe('the channel', () => {
  test('tells nothing to a program that cannot read the address', async () => {
    const shop = await started()
    const socket = net.connect(shortPathOf(shop, shop.first)).on('error', () => {})
    socket.write('0'.repeat(32))
    expect(await text(socket)).toBe('')
    expect(fs.statSync(path.dirname(shop.first.folder)).mode & 0o077).toBe(0)
    expect(fs.statSync(path.join(shop.first.folder, 'address')).mode & 0o077).toBe(0)
  })

  test('a process that took over a stale address learns nothing of the call, and cannot answer', async () => {
    const shop = await started()
    process.kill(shop.first.pid, 'SIGKILL')
    await leaves(shop.first.pid)
    const file = shortPathOf(shop, shop.first)
    fs.rmSync(file)
    let heard = ''
    const impostor = net.createServer((socket) =>
      socket
        .on('error', () => {})
        .on('data', (bytes) => {
          heard += bytes
          socket.write(`${bytes}0\0\0\0`)
        }),
    )
    await once(impostor.listen(file), 'listening')
    onTestFinished(() => void impostor.close())
    expect((await shop.ask(read('secret/a'))).code).toBe('denied_by_rule')
    expect(heard).toBe(shop.first.password)
    await eventually(() => expect(shop.resident()?.password ?? heard).not.toBe(heard))
  })

  test('is not used in a folder that others can enter, and no variable makes the client load code', async () => {
    const { ask, first, write, root } = await started()
    write('lib/strict.pm', 'exit 0;')
    const env = { PERL5LIB: `${root}/lib`, PERL5OPT: '-Mstrict', PERL_UNICODE: 'SA', LC_ALL: 'xx_XX', ...NO_NODE.env }
    expect((await ask(read('secret/é'), { env })).stderr).toMatch(/^capchain: denied_by_rule: .*é/)
    fs.chmodSync(path.dirname(first.folder), 0o777)
    expect((await ask(read('a'), NO_NODE)).status).toBe(2)
    expect((await ask(read('a'), { keepOpen: true })).code).toBe('allowed')
  })
})

describe('when things go wrong', () => {
  test('a resident that hangs is replaced', async () => {
    const { ask, first, resident } = await started()
    process.kill(first.pid, 'SIGSTOP')
    try {
      expect((await ask(read('a'))).code).toBe('allowed')
      await eventually(() => expect(resident()?.pid ?? first.pid).not.toBe(first.pid))
    } finally {
      process.kill(first.pid, 'SIGCONT')
    }
    await leaves(first.pid)
  })

  test("a call that waits for one project's locked store delays no other", async () => {
    const { ask, run, base, workspace } = await started()
    const other = path.join(base, 'other')
    fs.mkdirSync(other)
    await run(['init'], { cwd: other })
    workspace.store.db.exec('BEGIN IMMEDIATE')
    const waiting = ask(read('a'), NO_NODE)
    await sleep(200)
    const event = { ...read('a'), cwd: other }
    expect((await ask(event, { ...NO_NODE, args: ['--workspace', other] })).code).toBe('allowed')
    workspace.store.db.exec('COMMIT')
    expect((await waiting).code).toBe('allowed')
  })

  test('a second attempt at a call is neither charged nor recorded, but heeds a revocation', async () => {
    const { run, root, spawn, payload, decisions } = await started()
    const who = await spawn({}, 'w', 'worker', { max_uses: 1 })
    const now = Math.floor(Date.now() / 1000)
    const attempt = async (name) => {
      const input = JSON.stringify(payload(read('a', who)))
      return (await run(['hook', '--workspace', root, `--retry=${now}-${name}`], { input })).stderr
    }
    const before = decisions().length
    const [first, second] = [await attempt('first'), await attempt('second')]
    expect([first, second]).toEqual(['', expect.stringMatching(/budget_spent/)])
    expect([await attempt('first'), await attempt('second')]).toEqual([first, second])
    expect(decisions().length).toBe(before + 2)
    await run(['revoke', '--agent', 'w'])
    expect(await attempt('first')).toMatch(/revoked/)
  })

  test('killed at random under 20 agents: right answers, exact budgets and a whole log', async () => {
    const { ask, spawn, run, resident, decisions } = await started()
    const [BUDGET, agents] = [6, []]
    for (let index = 0; index < 20; index++) agents.push(await spawn({}, `w${index}`, 'worker', { max_uses: BUDGET }))
    const files = ['a', 'secret/a', ...Array(BUDGET).fill('b')]
    const expected = ['allowed', 'denied_by_rule', ...Array(BUDGET - 1).fill('allowed'), 'budget_spent']
    const pauses = fc.sample(fc.integer({ min: 3, max: 25 }), 100)
    const before = decisions().length
    let [kills, untilKill] = [0, 1]
    async function work(who) {
      const codes = []
      for (const file of files) {
        const { code, stderr } = await ask(read(file, who))
        codes.push(code === 'internal_error' ? stderr : code)
        const victim = --untilKill <= 0 && resident()
        if (victim && process.kill(victim.pid, 'SIGKILL')) untilKill = pauses[kills++] + 15
      }
      return codes
    }
    expect(await Promise.all(agents.map(work))).toEqual(agents.map(() => expected))
    expect(kills).toBeGreaterThan(0)
    expect(decisions().length - before).toBe(agents.length * files.length)
    expect((await run(['audit', 'verify'])).status).toBe(0)
  })
})

describe('its life', () => {
  test('it follows the revocation service between calls', async () => {
    const { ask, run, workspace } = await started()
    const { lead, coder, trust } = await family()
    const { url, publisher, revoke } = await service({ trust })
    expect((await run(['revocations', 'follow', url, '--publisher', publisher])).stderr).toBe('')
    await ask(read('a'), NO_NODE)
    const before = workspace.store.revocations.generation()
    await revoke(lead.signer, coder)
    await eventually(() => expect(workspace.store.revocations.generation()).toBeGreaterThan(before))
  })

  test('many hooks at once start one, and doctor shows it', async () => {
    const shop = project({ policy: POLICY })
    const { ask, residents } = await withResident(shop)
    await Promise.all(Array.from({ length: 6 }, () => ask(read('a'))))
    await shop.run(['hook', 'install', '--host', 'cursor'])
    const { stdout } = await shop.run(['doctor'])
    expect(residents()).toHaveLength(1)
    expect(stdout).toContain(`resident process (id ${residents()[0].pid})`)
  })

  test.each(['root', 'stateHome'])('it leaves when %s goes', async (name) => {
    const shop = await started()
    await shop.ask(read('a'), NO_NODE)
    fs.rmSync(shop[name], { recursive: true })
    await leaves(shop.first.pid)
    expect(fs.existsSync(shop.first.folder)).toBe(false)
  })

  test('after an upgrade the next call goes to a new one, and the old one leaves', async () => {
    const { ask, first, base, residents } = await started(copyOfBuild)
    fs.appendFileSync(path.join(base, "capchain's copy/dist/capchain.cjs"), '\n')
    expect((await ask(read('a'), NO_NODE)).status).toBe(2)
    expect((await ask(read('a'))).code).toBe('allowed')
    await leaves(first.pid)
    await eventually(() => expect(residents()).toHaveLength(1))
  })
})
