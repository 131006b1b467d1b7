import { spawnSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import { codeOf, project } from '../../../test/support/project.js'
import { userPolicyOf } from '../../guard/workspace/location.js'
import { answerHook } from '../hook/answer.js'
import { LEVEL_VARIABLE } from './level.js'
import { installPrefix } from './sandbox-setup.js'
import { PREFIX_VARIABLE, prefixFileOf } from './shell-prefix.js'

function prefixedProject() {
  const shop = project()
  installPrefix(shop.workspace.location, false)
  const prefix = prefixFileOf(shop.stateHome)
  const env = { ...shop.env, [PREFIX_VARIABLE]: prefix, [LEVEL_VARIABLE]: 'full' }
  const cwdFile = path.join(shop.base, 'cwd')
  /** Runs a command as the host does. `before` is what its process does first. */
  const runLine = (command, before = 'true') =>
    spawnSync('sh', ['-c', `${before}; exec "$0" "$1"`, prefix, `true && eval '${command}' && pwd -P >| ${cwdFile}`], {
      cwd: shop.root,
      env,
      encoding: 'utf8',
    })
  const ask = async (event, more) =>
    codeOf(await answerHook(JSON.stringify(shop.payload(event)), { ...shop.options, env: { ...env, ...more } }))
  return { ...shop, cwdFile, runLine, ask }
}

test('a command that starts after its ticket may have ended is refused, and does not run bare', () => {
  const shop = prefixedProject()
  expect(shop.runLine('echo ran', 'sleep 4.1')).toMatchObject({ status: 126, stdout: '' })
})

test('a symlink in the place of the file for the working folder is not written through', () => {
  const shop = prefixedProject()
  const target = shop.write('target', 'kept\n')
  expect(shop.runLine(`cd ..; ln -sf ${target} ${shop.cwdFile}`).status).toBe(0)
  expect(fs.readFileSync(target, 'utf8')).toBe('kept\n')
  shop.runLine('cd ..')
  expect([target, shop.cwdFile].map((file) => fs.readFileSync(file, 'utf8'))).toEqual(['kept\n', `${shop.base}\n`])
})

test("a sub-agent's PowerShell command is refused, as no prefix confines it", async () => {
  const shop = prefixedProject()
  const role = { allow: ['execute cmd:*', 'execute agents:*'] }
  shop.setPolicy({ main: 'main', roles: { main: role, coder: role } })
  const coder = await shop.spawn({}, 'a1', 'coder')
  const call = { tool_name: 'PowerShell', tool_input: { command: 'Get-Date' } }
  expect([await shop.ask(call), await shop.ask({ ...coder, ...call })]).toEqual(['allowed', 'no_sandbox'])
})

test("a special file that is named for the host's working folder is left as it is", () => {
  const shop = prefixedProject()
  spawnSync('mkfifo', [shop.cwdFile])
  expect(shop.runLine('echo ran')).toMatchObject({ status: 0, stdout: 'ran\n' })
  expect(fs.lstatSync(shop.cwdFile).isFIFO()).toBe(true)
})

test('a hook with no sandbox does not answer for one whose line asks for it', async () => {
  const shop = project()
  const coder = await shop.spawn({}, 'a1', 'coder')
  shop.write(userPolicyOf(shop.workspace.location), 'version: 1\n')
  const event = JSON.stringify(shop.payload({ ...coder, tool_name: 'Bash', tool_input: { command: 'make' } }))
  const ask = async (scope, env) => codeOf(await answerHook(event, { ...shop.options, scope, env }))
  expect(await ask('plugin', shop.env)).toBe('allowed')
  expect(await ask('project', { ...shop.env, [LEVEL_VARIABLE]: 'full' })).toBe('no_sandbox')
})

test("Perl's variables reach the command, and load nothing into the prefix", () => {
  const shop = prefixedProject()
  shop.write('lib/strict.pm', 'print "loaded\\n"; 1')
  const before = `export PERL5LIB=${shop.root}/lib PERLLIB=${shop.root}/lib PERL5OPT=-Mstrict`
  expect(shop.runLine('echo $PERL5OPT', before)).toMatchObject({ status: 0, stdout: '-Mstrict\n', stderr: '' })
})

test("a sub-agent cannot write what the host's shell loads as it starts", async () => {
  const shop = prefixedProject()
  const coder = await shop.spawn({}, 'a1', 'coder')
  const write = (file) => ({ ...coder, tool_name: 'Write', tool_input: { file_path: path.join(shop.root, file) } })
  const env = {
    BASH_ENV: `${shop.root}/env.sh`,
    LD_LIBRARY_PATH: `/usr/lib:${shop.root}/lib/`,
    LD_PRELOAD: `a.so ${shop.root}/b.so`,
  }
  for (const file of ['env.sh', 'lib/libc.so.6', 'b.so'])
    expect([await shop.ask(write(file)), await shop.ask(write(file), env)]).toEqual(['allowed', 'protected'])

  const run = { ...coder, tool_name: 'Bash', tool_input: { command: 'make' } }
  for (const relative of [{ LD_LIBRARY_PATH: '/usr/lib:' }, { BASH_ENV: 'env.sh' }, { LD_PRELOAD: './b.so' }])
    expect(await shop.ask(run, relative)).toBe('no_sandbox')
  expect(await shop.ask(run, { ...env, BASH_ENV: '~/.bashrc' })).toBe('allowed')
})
