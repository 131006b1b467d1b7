// The build parses the presets and compiles the default policy. Neither may differ from doing so at run time.
import { expect, test } from 'vitest'
import { loadOrThrow as loadBuilt } from '../dist/lib/policy/compile.js'
import { PREBUILT_DEFAULT } from '../dist/lib/policy/prebuilt-default.js'
import { PREBUILT_PRESETS } from '../dist/lib/policy/prebuilt-presets.js'
import { compilePolicy, loadOrThrow } from '../packages/policy/compile.js'
import { DEFAULT_FILE } from '../packages/policy/default-text.js'
import { PRESET_VERSIONS } from '../packages/policy/presets/index.js'

test('the default policy', () => {
  expect(JSON.parse(PREBUILT_DEFAULT)).toEqual(compilePolicy([DEFAULT_FILE]))
})

test.each(PRESET_VERSIONS.map((presets, index) => [index + 1, [...presets.keys()]]))(
  'the presets of version %i, and the lines of their roles',
  (version, names) => {
    const files = [{ ...DEFAULT_FILE, text: JSON.stringify({ version: 1, presets_version: version, include: names }) }]
    const [built, parsed] = [loadBuilt, loadOrThrow].map((load) => {
      const { policy, origins } = load(files)
      return { policy, lines: policy.roles.map((role) => origins.get(role).location) }
    })
    expect(Object.keys(PREBUILT_PRESETS[version - 1])).toEqual(names)
    expect(built).toEqual(parsed)
  },
)
