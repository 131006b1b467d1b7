import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import path from 'node:path'
import { describe, expect, test } from 'vitest'
import { project } from '../../../test/support/project.js'
import { fileName } from '../../accesses/files/real-path.js'
import { absolutePath } from '../../accesses/place.js'
import { confirmMovedFolders } from '../agents/rule-paths.js'

const MAIN = {}
const lead = (allow, deny = []) => ({ main: 'lead', roles: { lead: { allow, deny } } })
const SOURCE = lead(['read file:**', 'write file:src/**'], ['read,write file:private/**', 'read,write file:/**/.env'])

describe('a file is judged by its real path', () => {
  test.each([
    ['src/new/deep/a.ts', 'allowed'],
    ['./src//a.ts', 'allowed'],
    ['docs/../src/a.ts', 'allowed'],
    ['src/..draft.ts', 'allowed'],
    ['src/my app/[id]/{a,b}?.tsx', 'allowed'],
    ['src/日本語/ファイル.ts', 'allowed'],
    ['/dev/null', 'allowed'],
    ['src/../package.json', 'not_granted'],
    ['src-old/a.ts', 'not_granted'],
    ['~/src/a.ts', 'not_granted'],
    ['../shop-backup/src/a.ts', 'not_granted'],
    ['src/.env', 'denied_by_rule'],
    ['src/.env ', 'denied_by_rule'],
    ['src/a\0.ts', 'malformed'],
    ['/proc/self/cwd/src/a.ts', 'protected'],
  ])('writing %j is %s', async (file, code) => {
    expect(await project({ policy: SOURCE }).writes(MAIN, file)).toBe(code)
  })

  test("from the call's own folder", async () => {
    const { root, write, writes, reads } = project({ policy: SOURCE })
    write('src/ui/menu.ts')
    const inside = { cwd: path.join(root, 'src/ui') }
    expect(await writes(inside, 'menu.ts')).toBe('allowed')
    expect(await reads(inside, '../../private/plan.md')).toBe('denied_by_rule')
  })

  test('through links: the target must be allowed, and a deny on any name holds', async () => {
    const { base, write, link, writes, reads } = project({ policy: SOURCE })
    for (const file of ['private/plan.md', 'config/values', 'src/real.ts']) write(file)
    link('src/plan.md', '../private/plan.md')
    link('.env', 'config/values')
    link('src/hop', '../.env')
    link('src/dangling', path.join(base, 'outside/new.txt'))
    link('src/out', base)
    link('shortcut.ts', 'src/real.ts')
    link('src/loop', 'loop')
    expect(await reads(MAIN, 'src/plan.md')).toBe('denied_by_rule')
    expect(await reads(MAIN, '.env')).toBe('denied_by_rule')
    expect(await reads(MAIN, 'src/hop')).toBe('denied_by_rule')
    expect(await writes(MAIN, 'src/dangling')).toBe('not_granted')
    expect(await writes(MAIN, 'src/out/new/file')).toBe('not_granted')
    expect(await writes(MAIN, 'shortcut.ts')).toBe('allowed')
    expect(await writes(MAIN, 'src/loop')).toBe('cannot_tell')
  })

  test('".." after a link must pass both as the kernel and as the host read it', async () => {
    const { root, write, link, writes } = project({ policy: SOURCE })
    write('docs/inner/a')
    write('src/inner/a')
    link('src/to-docs', '../docs/inner')
    link('docs/to-src', '../src/inner')
    expect(await writes(MAIN, `${root}/src/to-docs/../b`)).toBe('not_granted')
    expect(await writes(MAIN, `${root}/docs/to-src/../b`)).toBe('not_granted')
  })

  test('a denied folder that is a link is denied by its target too', async () => {
    const { write, link, reads } = project({ policy: SOURCE })
    write('vault/plan.md')
    link('private', 'vault')
    expect(await reads(MAIN, 'vault/plan.md')).toBe('denied_by_rule')
  })

  test('composed and decomposed Unicode are one name', async () => {
    const { writes } = project({ policy: lead(['write file:caf\u00e9/**'], ['write file:**/re\u0301sume\u0301']) })
    expect(await writes(MAIN, 'cafe\u0301/menu')).toBe('allowed')
    expect(await writes(MAIN, 'caf\u00e9/r\u00e9sum\u00e9')).toBe('denied_by_rule')
  })

  test("a star in the workspace's own path is no wildcard", async () => {
    const { base, writes } = project({ name: 'sh*p [1]', policy: SOURCE })
    expect(await writes(MAIN, 'src/a.ts')).toBe('allowed')
    expect(await writes(MAIN, path.join(base, 'shop [1]/src/a.ts'))).toBe('not_granted')
  })

  test('the workspace may be reached through a link, also under a task block', async () => {
    const policy = { main: 'lead', roles: { lead: { delegates: ['coder'] }, coder: { allow: ['write file:**'] } } }
    const { base, root, link, spawn, writes } = project({ policy })
    link('../shortcut', root)
    const coder = await spawn(MAIN, 'c1', 'coder', { only: ['write file:src/**'] })
    expect(await writes(coder, path.join(base, 'shortcut/src/a.ts'))).toBe('allowed')
    expect(await writes(coder, path.join(base, 'shortcut/docs/a.md'))).toBe('denied_by_rule')
  })
})

test.each([
  ['C:\\Shop\\src\\a.ts', '/C:/Shop/src/a.ts'],
  ['c:/Shop/src/../.env', '/C:/Shop/.env'],
  ['src\\a.ts', '/C:/Shop/src/a.ts'],
  ['/c/Shop/.env', '/C:/Shop/.env'],
  ['\\\\?\\C:\\Shop\\.env', '/C:/Shop/.env'],
  ['.env. .', '/C:/Shop/.env'],
  ['.env::$DATA', '/C:/Shop/.env'],
  ['~\\.ssh\\id_rsa', '/C:/Users/u/.ssh/id_rsa'],
  ['\\\\server\\share\\a', '/UNC/server/share/a'],
])('on Windows, %s is %s', (given, name) => {
  expect(fileName(absolutePath(given, { cwd: 'C:\\Shop', home: 'C:\\Users\\u' }, path.win32), path.win32)).toBe(name)
})

describe("a rule's folder", () => {
  const policy = lead(['write file:scratch/**'])

  test('may be a link, whose target is pinned until the person confirms a change', async () => {
    const { base, root, workspace, write, link, hook, writes, advance } = project({ policy })
    for (const folder of ['first', 'second']) write(`../${folder}/keep`)
    link('scratch', path.join(base, 'first'))
    expect(await writes(MAIN, 'scratch/a')).toBe('allowed')
    fs.rmSync(path.join(root, 'scratch'))
    link('scratch', path.join(base, 'second'))
    advance(7200)
    const refusal = await hook({ tool_name: 'Write', tool_input: { file_path: 'scratch/a' } })
    expect(refusal.stderr).toMatch(/not_granted.*capchain init --repin/s)
    confirmMovedFolders(workspace)
    expect(await writes(MAIN, 'scratch/a')).toBe('allowed')
    expect(await writes(MAIN, '../first/a')).toBe('not_granted')
  })

  test('cannot be turned into a link by the agent', async () => {
    const { home, link, writes, advance } = project({ policy })
    expect(await writes(MAIN, 'scratch')).toBe('allowed')
    link('scratch', home)
    advance(7200)
    expect(await writes(MAIN, 'scratch/.profile')).toBe('not_granted')
  })
})

describe('in a git worktree', () => {
  test.each(['.claude/worktrees/topic', '../topic'])("%s, a file also has the workspace's name", async (folder) => {
    const { root, env, writes, reads } = project({ policy: SOURCE })
    const git = (...args) =>
      execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@example.com', ...args], {
        cwd: root,
        env,
        stdio: 'pipe',
      })
    git('init')
    git('commit', '--allow-empty', '-m', 'first')
    git('worktree', 'add', folder)
    const cwd = path.resolve(root, folder)
    expect(await writes({ cwd }, 'src/a.ts')).toBe('allowed')
    expect(await writes({ cwd }, 'docs/a.md')).toBe('not_granted')
    expect(await reads({ cwd }, 'private/plan.md')).toBe('denied_by_rule')
    expect(await reads(MAIN, path.join(cwd, 'private/plan.md'))).toBe('denied_by_rule')
    expect(await writes(MAIN, path.join(cwd, 'src/a.ts'))).toBe('not_granted')
  })

  test("a forged entry in git's registry makes no folder a worktree", async () => {
    const { home, write, writes } = project({ policy: SOURCE })
    write('.git/worktrees/fake/gitdir', path.join(home, '.git'))
    expect(await writes({ cwd: home }, 'src/a.ts')).toBe('not_granted')
  })
})

describe('whatever the policy says', () => {
  const everything = ['read,write file:/**', 'execute agents:*']
  const policy = { main: 'lead', roles: { lead: { allow: everything }, coder: { allow: everything } } }

  const asks = (file) => [file, 'ask']
  test.each([
    ['.capchain/policy.yaml', 'ask'],
    ['.capchain/policies/new.yaml', 'ask'],
    ['.claude/settings.local.json', 'ask'],
    ['~/.claude/settings.json', 'ask'],
    ['.claude/agents/coder.md', 'ask'],
    ...['.codex/hooks.json', '.claude/skills/tidy/SKILL.md', 'web/.claude/commands/a.md', '.claude/launch.json'].map(
      asks,
    ),
    ...['~/.claude/shell-snapshots/a.sh', '.claude/worktrees/a/.claude/hooks/a.sh', '.codex/rules/a.rules'].map(asks),
    ...['.agents/skills/a/SKILL.md', '.gemini/commands/a.toml', '.cursor/rules/a.mdc', '.vscode/mcp.json'].map(asks),
    ...['.github/extensions/a/extension.mjs', '~/.copilot/lsp-config.json', '/etc/codex/config.toml'].map(asks),
    ['.capchain/trust.json', 'protected'],
    ['nested/.CapChain/trust.json', 'protected'],
    ['../state/workspaces/new', 'protected'],
    ['~/.claude/projects/shop/s1/subagents/agent-x.meta.json', 'protected'],
    [path.resolve('dist/capchain.cjs'), 'protected'],
    [process.execPath, 'protected'],
  ])('a sub-agent cannot write %s, and the main agent gets %s', async (file_path, answer) => {
    const { hook, spawn } = project({ policy })
    const writing = async (who, autoDeny) =>
      (await hook({ ...who, tool_name: 'Edit', tool_input: { file_path } }, { autoDeny })).code
    expect(await writing(await spawn(MAIN, 'c1', 'coder'), false)).toBe('protected')
    expect(await writing(MAIN, false)).toBe(answer)
    expect(await writing(MAIN, true)).toBe('protected')
  })

  test('nobody reads the keys, by any name', async () => {
    const { workspace, link, reads } = project({ policy })
    link('innocent', workspace.keyring.file)
    expect(await reads(MAIN, workspace.keyring.file)).toBe('protected')
    expect(await reads(MAIN, 'innocent')).toBe('protected')
    expect(await reads(MAIN, '.capchain/policy.yaml')).toBe('allowed')
  })

  test('settings that are a link are protected at their target', async () => {
    const { home, write, link, writes } = project({ policy })
    link(path.join(home, '.claude/settings.json'), write('../dotfiles/claude.json'))
    link(path.join(home, '.claude/skills/tidy'), path.dirname(write('../dotfiles/tidy/SKILL.md')))
    expect(await writes(MAIN, '../dotfiles/claude.json')).toBe('protected')
    expect(await writes(MAIN, '../dotfiles/tidy/SKILL.md')).toBe('protected')
  })

  test("the host's other files stay writable", async () => {
    const { writes } = project({ policy })
    for (const file of [
      ...['~/.claude/plans/a.md', '~/.claude/projects/shop/memory/a.md', '.claude/worktrees/a/src/a.ts'],
      ...['docs/capchain.md', '.github/workflows/ci.yml', '.claude-notes', 'node_modules/a/.claude/settings.json'],
    ]) {
      expect(await writes(MAIN, file)).toBe('allowed')
    }
  })
})
