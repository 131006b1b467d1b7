// The launcher runs outside the sandbox, and keeps a plan's mounts from one command to the next.
import { once } from 'node:events'
import fs from 'node:fs'
import path from 'node:path'
import { text } from 'node:stream/consumers'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { BIN } from '../../../test/support/project.js'
import { heldTo, sandboxedProject } from '../../../test/support/sandbox.js'
import { perl } from '../../sandbox/backends/backend.js'
import { startLauncher } from '../../sandbox/run/launcher.js'
import { ticketText } from '../../sandbox/run/ticket.js'
import { revoke } from '../revocation/revoke.js'

const HELD = { role: 'coder', deny: heldTo('src/cart') }
const MOUNTS = 'readlink /proc/self/ns/mnt; head -1 /proc/self/mountinfo; ls /dev/shm'

describe.each(['full', 'partial'])('at the %s level', (sandbox) => {
  test("a command's variables reach it, and load none of the agent's code outside", async () => {
    const shop = sandboxedProject()
    const [own, outside] = [path.join(shop.root, 'src/cart'), path.join(shop.root, 'outside')]
    fs.mkdirSync(outside)
    shop.write('src/cart/strict.pm', `open(my $mark, '>', '${outside}/perl'); 1`)
    for (const name of ['env.sh', 'perl', 'bwrap', 'nsenter', 'nice', 'sh'])
      fs.chmodSync(shop.write(`src/cart/${name}`, `#!/bin/sh\necho > ${outside}/${name}\n`), 0o755)
    const env = {
      ...{ PERL5LIB: own, PERL5OPT: '-Mstrict', BASH_ENV: `${own}/env.sh`, PATH: `${own}:${shop.env.PATH}` },
      // A loader that heeds these would heed LD_PRELOAD and LD_LIBRARY_PATH.
      ...{ LD_DEBUG: 'libs', LD_DEBUG_OUTPUT: `${outside}/loader`, 'odd name': 'a\nb=c' },
    }
    const coder = await shop.agent('coder', HELD, { sandbox, env })
    const { stdout } = await coder.script('printenv PERL5LIB PERL5OPT "odd name"')
    expect(stdout).toContain(`${own}\n-Mstrict\na\nb=c\n`)
    expect(fs.readdirSync(outside)).toEqual([])
  })

  test('a granted folder that another program swaps for a symlink gives nothing else', async () => {
    const shop = sandboxedProject()
    shop.write('src/cart/a.ts')
    const target = path.dirname(shop.write('../home/.ssh/id_ed25519', 'key\n'))
    const swap = `const [a, b] = ['src/cart', 'src/spare']; fs.symlinkSync(process.env.TARGET, b)
      for (;;) try { fs.renameSync(a, 'src/was'); fs.renameSync(b, a); fs.renameSync('src/was', b)
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1) } catch { try { fs.renameSync('src/was', b) } catch {} }`
    const other = await shop.agent('other')
    const { status } = await other.start(['node', '-e', swap], { stdio: 'ignore', env: { TARGET: target } })
    await vi.waitFor(() => expect(shop.has('src/spare')).toBe(true), 20_000)
    const coder = await shop.agent('coder', HELD, { sandbox })
    for (let tries = 0; tries < 40; tries++)
      expect((await coder.script('cat ~/.ssh/id_ed25519 src/*/id_ed25519; touch ~/.ssh/planted')).stdout).toBe('')
    revoke(shop.workspace, { agent: 'other' })
    await status
    expect(fs.readdirSync(target)).toEqual(['id_ed25519'])
  })

  test('a command inherits only its own descriptors, and nothing else keeps them open', async () => {
    const shop = sandboxedProject()
    const coder = await shop.agent('coder', HELD, { sandbox })
    shop.write('list.sh', 'for n in {0..254}; do test -e /proc/$$/fd/$n && open+=" $n"; done; echo $open >&3')
    const { child } = await coder.start(['bash', 'list.sh'], { stdio: ['ignore', 'ignore', 'ignore', 'pipe'] })
    expect(await text(child.stdio[3])).toBe('0 1 2 3\n')
  })
})

test('a command has no privilege, and cannot reach a Perl that its user could change', async () => {
  const shop = sandboxedProject()
  const coder = await shop.agent('coder')
  const { stdout } = await coder.script('grep -E "^(Cap|NoNewPrivs)" /proc/self/status | cut -f2 | sort -u')
  expect(stdout).toBe('0000000000000000\n1\n')
  fs.chmodSync(shop.write('own', '#!/proc/self/exe --version\n'), 0o755)
  const isOthers = fs.statSync(perl()).uid !== process.getuid()
  expect((await coder.exec(['./own'])).stdout.includes('This is perl')).toBe(isOthers)
})

test('commands with one plan share its mounts, and cannot look into those of another plan', async () => {
  const shop = sandboxedProject({ more: 'sandbox: { credentials: [{ files: [~/.netrc], commands: [./deploy] }] }\n' })
  shop.write('../home/.netrc', 'machine\n')
  fs.chmodSync(shop.write('deploy', '#!/bin/sh\ncat ~/.netrc; cat'), 0o755)
  const coder = await shop.agent('coder')
  const first = await coder.script(`touch /dev/shm/mark; ${MOUNTS}`)
  const { child, status } = await coder.start(['./deploy'], { stdio: 'pipe' })
  expect(String(await once(child.stdout, 'data'))).toBe('machine\n')
  expect((await coder.script(`cat /proc/*/root$HOME/.netrc; ${MOUNTS}`)).stdout).toBe(first.stdout)
  child.stdin.end()
  await status
})

test.each([
  ['replaced by a rename', (shop) => fs.renameSync(shop.write('new', 'open\n'), path.join(shop.root, 'app/.env'))],
  ['removed and made again', (shop) => [fs.rmSync(path.join(shop.root, 'app/.env')), shop.write('app/.env')]],
  [
    'in a folder that took the place of another',
    (shop) => [fs.renameSync(path.join(shop.root, 'app'), path.join(shop.base, 'old')), shop.write('app/.env')],
  ],
])('kept mounts do not serve once a denied file is %s', async (_, change) => {
  const shop = sandboxedProject()
  shop.write('app/.env')
  const coder = await shop.agent('coder')
  expect(await coder.script('echo ran; cat app/.env')).toMatchObject({ status: 1, stdout: 'ran\n' })
  change(shop)
  expect(await coder.script('echo ran; cat app/.env')).toMatchObject({ status: 1, stdout: 'ran\n' })
})

test('a granted folder that was moved away is not written through kept mounts', async () => {
  const shop = sandboxedProject()
  const coder = await shop.agent('coder', HELD)
  await coder.script('true')
  fs.renameSync(path.join(shop.root, 'src/cart'), path.join(shop.root, 'src/auth'))
  await coder.script('touch src/cart/a src/auth/b')
  expect(['cart', 'auth'].map((name) => fs.readdirSync(path.join(shop.root, 'src', name)))).toEqual([['a'], []])
})

test('the keeper of mounts may be killed, and ends when the agent is revoked', async () => {
  const shop = sandboxedProject()
  const coder = await shop.agent('coder')
  const runs = path.join(shop.workspace.location.state, 'sandbox/runs')
  async function keeperAfterCommand() {
    expect(await coder.script('echo ran; cat .env')).toMatchObject({ status: 1, stdout: 'ran\n' })
    const records = fs.readdirSync(runs, { recursive: true }).filter((name) => name.includes('/mounts-'))
    const [newest] = records
      .map((name) => path.join(runs, name))
      .sort((a, b) => fs.statSync(b).mtimeMs - fs.statSync(a).mtimeMs)
    return Number.parseInt(fs.readFileSync(newest, 'utf8'), 10)
  }
  const ended = (pid) => vi.waitFor(() => expect(fs.existsSync(`/proc/${pid}/ns/mnt`)).toBe(false), 10_000)
  const first = await keeperAfterCommand()
  process.kill(first, 'SIGKILL')
  await ended(first)
  const second = await keeperAfterCommand()
  revoke(shop.workspace, { agent: 'coder' })
  await ended(second)
})

test('a launcher with no ticket, or part of one, runs nothing', async () => {
  const shop = sandboxedProject()
  const whole = ticketText({ secrets: [] })
  const outcomes = []
  for (const ticket of ['', whole.slice(0, -1), whole.slice(0, -5), whole]) {
    const { hand, dismiss, status } = startLauncher(path.dirname(BIN), ['touch', 'ran'], {
      cwd: shop.root,
      env: shop.env,
      stdio: 'ignore',
    })
    hand(ticket)
    dismiss()
    outcomes.push([await status, shop.has('ran')])
  }
  expect(outcomes).toEqual([
    [126, false],
    [126, false],
    [126, false],
    [0, true],
  ])
})

test('a command can be given a channel to this process', async () => {
  const coder = await sandboxedProject().agent('coder')
  const { child } = await coder.start(['node', '-e', 'process.send("ready")'], {
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  })
  expect((await once(child, 'message'))[0]).toBe('ready')
})

test("the process that masks a server's later output is closed to commands", async () => {
  const shop = sandboxedProject()
  const coder = await shop.agent('coder')
  shop.write('serve.sh', 'sleep 100 &')
  await (await coder.start(['bash', 'serve.sh'], { stdio: 'ignore' })).status
  const { stdout } = await coder.script(`
    until found=$(grep -la '^capchain output' /proc/[0-9]*/cmdline); do sleep 0.05; done
    cd "$(dirname $found)" && echo found
    for file in root$OLDPWD/.env cwd/.env mem environ fd/0 fd/1; do (: < $file) 2>/dev/null && echo $file; done`)
  expect(stdout).toBe('found\n')
})

test("a new agent with an expired one's id gets neither its processes nor its files", async () => {
  vi.useFakeTimers({ toFake: ['Date'] })
  onTestFinished(() => vi.useRealTimers())
  const shop = sandboxedProject()
  const first = await shop.agent('coder', { role: 'coder', ttl: '1m' })
  await first.script('echo old > $XDG_CACHE_HOME/note; sleep 100 > /dev/null 2>&1 &')
  vi.setSystemTime(Date.now() + 600_000)
  const second = await shop.agent('coder', HELD)
  const { stdout } = await second.script('echo ran; cat $XDG_CACHE_HOME/note; grep -hx sleep /proc/[0-9]*/comm')
  expect(stdout).toBe('ran\n')
})
