// Gemini CLI's own hook runner and tools, with the hook as installed.
import fs from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import { outcomes, runWithModel, tool } from './support/claude.js'
import { guardedProject } from './support/claude-project.js'

async function runGemini(shop, calls) {
  const results = path.join(shop.base, 'results.json')
  const driver = path.join(import.meta.dirname, 'support/gemini-driver.mjs')
  await runWithModel(shop, {}, [process.execPath, driver, JSON.stringify(calls), results])
  return JSON.parse(fs.readFileSync(results, 'utf8'))
}

const writing = (file_path) => tool('write_file', { file_path, content: 'x' })

test('its hook runner blocks on a refusal, however the path is spelled, and passes ordinary work', async () => {
  const shop = await guardedProject({ host: 'gemini' })
  shop.write('src/.env', 'KEY=1')
  shop.write('lib/a.js', 'total')
  const table = [
    [writing('src/a.js'), 'ok'],
    [tool('run_shell_command', { command: 'touch b.js', dir_path: 'src' }), 'ok'],
    [tool('replace', { file_path: 'src/a.js', instruction: 'Edit', old_string: 'x', new_string: 'y' }), 'ok'],
    [tool('read_many_files', { include: ['**/*.js'] }), 'ok'],
    [tool('list_directory', { dir_path: 'src' }), 'ok'],
    [tool('glob', { pattern: '**/*.js' }), 'ok'],
    [tool('grep_search', { pattern: 'total', dir_path: 'lib' }), 'ok'],
    [writing('src/.env.local'), 'denied_by_rule'],
    [writing('src/%2eenv.local'), 'denied_by_rule'],
    [writing('@.gemini/settings.json'), 'protected'],
    [tool('run_shell_command', { command: 'cp .env copy', dir_path: 'src' }), 'denied_by_rule'],
    [tool('read_many_files', { include: ['SRC/.EN?'], useDefaultExcludes: false }), 'denied_by_rule'],
    [tool('replace', { file_path: 'env', instruction: 'Edit', old_string: '1', new_string: '2' }), 'cannot_tell'],
  ]
  const results = await runGemini(
    shop,
    table.map(([call]) => call),
  )
  expect(outcomes(results)).toEqual(table.map(([, outcome]) => outcome))
  expect(shop.filesIn('src')).toEqual(['.env', 'a.js', 'b.js'])
})

test('it blocks when the hook cannot start', async () => {
  const shop = await guardedProject({ host: 'gemini' })
  fs.rmSync(path.join(shop.root, '.capchain/local'), { recursive: true })
  expect(outcomes(await runGemini(shop, [writing('src/a.js')]))).toEqual(['no_hook'])
  expect(shop.filesIn('src')).toEqual([])
})
