import { expect, test } from 'vitest'
import { claudeCode } from './host.js'
import { PLUGIN_LINE, pluginEnabledIn } from './plugin.js'

test('the plugin has the hooks that init installs (to write them again, run vitest with -u)', async () => {
  const entries = Object.entries(claudeCode.entries(PLUGIN_LINE)).map(([event, entry]) => [event, [entry]])
  const text = `${JSON.stringify({ hooks: Object.fromEntries(entries) }, null, 2)}\n`
  await expect(text).toMatchFileSnapshot('../../../plugin/hooks/hooks.json')
})

test('the highest settings that name the plugin decide', () => {
  const setting = (file, isOn) => ({ file, value: { enabledPlugins: { 'capchain@team': isOn } } })
  expect(pluginEnabledIn([setting('local', false), setting('user', true)])).toBeUndefined()
  expect(pluginEnabledIn([setting('local', true), setting('user', false)])).toBe('local')
})
