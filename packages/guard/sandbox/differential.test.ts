// What a program can really read and write, against what the guard says of the same files.
import path from 'node:path'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { sandboxedProject } from '../../../test/support/sandbox.js'
import { pathMatcher } from '../../core/glob.js'
import { planOfAgent } from './show.js'

const folder = fc.array(fc.constantFrom('src', 'lib', 'a b', 'é'), { maxLength: 3 })
const name = fc.constantFrom('a.ts', 'a.test.ts', 'key.pem', '.env', '.env.example', '.mcp.json')
const file = fc.tuple(folder, name).map(([folders, last]) => [...folders, last].join('/'))
const pattern = fc
  .tuple(
    fc.array(fc.constantFrom('src', 'src', 'lib', 'a b', 'é', '*', '**'), { maxLength: 2 }),
    fc.oneof(fc.constantFrom('**', '**', '**', '*', '*.ts', '*.test.ts'), name),
  )
  .map(([folders, last]) => `file:${[...folders, last].join('/')}`)
const rule = fc
  .record({
    scopes: fc.constantFrom('read', 'write', 'read,write'),
    pattern,
    except: fc.array(pattern, { maxLength: 1 }),
  })
  .map(({ scopes, pattern, except }) => ({ rule: `${scopes} ${pattern}`, ...(except.length > 0 && { except }) }))
const wide = fc.subarray(['read file:**', 'read file:/**', 'write file:**'])
const cases = fc.record({
  files: fc.uniqueArray(file, { minLength: 6, maxLength: 14 }),
  allow: fc.tuple(wide, fc.array(rule, { minLength: 1, maxLength: 3 })).map((lists) => lists.flat()),
  deny: fc.array(rule, { maxLength: 2 }),
  only: fc.option(fc.array(pattern, { minLength: 1, maxLength: 2 })),
})

const PROBE = `for file; do (: < "$file" && test -f "$file") 2>/dev/null && printf r; (test -f "$file" && : >> "$file") 2>/dev/null && printf w; echo; done`

test.each(fc.sample(cases, Number(process.env.CASES ?? 20)).map((each, number) => [number, each]))(
  'case %i',
  async (_, { files, allow, deny, only }) => {
    const shop = sandboxedProject({
      policy: { deny: [{ rule: 'read,write file:/**/.env*', except: ['file:/**/.env.example'] }] },
    })
    for (const each of files) shop.write(each)
    const narrowing = only ? [{ rule: 'write file:/**', except: only }] : []
    const agent = await shop.agent('agent', { allow: [...allow, 'execute cmd:*'], deny: [...deny, ...narrowing] })
    const all = [...files, ...files.map((each) => path.join(path.dirname(each), 'unnamed'))]
    for (const each of all.slice(files.length)) shop.write(each)

    // In an opaque variable, the names are hidden from the parser.
    const probe = `eval "set -- $FILES"; ${PROBE}`
    const env = { FILES: all.map((each) => `'${each}'`).join(' '), PROBE: probe }
    const { stdout, status } = await agent.exec(['perl', '-e', 'exec "sh", "-c", $ENV{PROBE}'], { env })
    const real = stdout.split('\n')
    expect(status).toBe(0)

    const { rounding } = await planOfAgent(shop.workspace, 'agent', { env: shop.env })
    for (const [index, each] of all.entries()) {
      const [reads, writes] = await Promise.all(
        ['read', 'write'].map((scope) => agent.handle.access(scope, `file:${each}`, { dryRun: true })),
      )
      const granted = `${reads.authorized ? 'r' : ''}${writes.authorized ? 'w' : ''}`
      if (granted !== 'w') expect(real[index], each).toBe(granted)
      else {
        // No mount can be written and not read, so the plan must say which way it went.
        const direction = { rw: 'wider', '': 'narrower' }[real[index]]
        const covers = ({ resource }) => pathMatcher(resource.slice('file:'.length))(path.join(shop.root, each))
        expect(
          rounding.filter((one) => one.direction === direction && one.effect.includes('not read')).some(covers),
          each,
        ).toBe(true)
      }
    }
  },
)
