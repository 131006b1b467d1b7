import { expect, test } from 'vitest'
import { project } from '../../../test/support/project.js'

async function withCoder() {
  const shop = project()
  shop.write('.env')
  const rules = ['read file:**', 'write file:src/cart/**', 'execute cmd:*'].flatMap((rule) => ['--allow', rule])
  await shop.run(['token', 'mint', '--agent', 'coder', ...rules])
  return { ...shop, exec: (words, options) => shop.run(['exec', '--agent', 'coder', '--', ...words], options) }
}

test('exec passes on the words, streams and status of a confined command, and records its level', async () => {
  const shop = await withCoder()
  shop.write('tool.sh', 'cat; echo "$@"; touch outside 2>/dev/null || exit 5')
  expect(await shop.exec(['sh', 'tool.sh', '--json', 'a b', '$HOME'], { input: 'in\n' })).toEqual({
    status: 5,
    stdout: 'in\n--json a b $HOME\n',
    stderr: '',
  })
  expect(await shop.exec(['cat', '.env'])).toMatchObject({
    status: 2,
    stdout: '',
    stderr: expect.stringContaining('denied_by_rule'),
  })
  expect((await shop.run(['audit', 'search', 'cmd:sh'])).stdout).toContain('allow (sandbox: full)')

  expect((await shop.run(['sandbox', 'approve', '--agent', 'coder', 'sh tool.sh'])).status).toBe(0)
  expect((await shop.exec(['sh', 'tool.sh'])).status).toBe(0)
  expect((await shop.run(['audit', 'search', 'cmd:sh'])).stdout).toContain('allow (sandbox: none)')
})

test('sandbox show prints the plan in words', async () => {
  const shop = await withCoder()
  const { stdout } = await shop.run(['sandbox', 'show', '--agent', 'coder'])
  expect(stdout).toMatch(
    /^Level full[\s\S]*Can read and write:\n {2}\.\/src\/cart\/\n[\s\S]*Cannot read:[\s\S]* {2}\.\/\.env\n[\s\S]*no host/,
  )
  expect(await shop.run(['sandbox', 'show', '--agent', 'nobody'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('unknown_agent'),
  })
})
