import path from 'node:path'
import { expect, test } from 'vitest'
import { BIN, emptyProject } from '../../../test/support/project.js'
import { seatbelt } from './seatbelt.js'

const region = (path, permission, isFolder = true) => ({ path, permission, isFolder })
const PLAN = {
  regions: [
    region('/', 'read'),
    region('/Users/ann/the "shop"', 'write'),
    region('/Users/ann/the "shop"/.claude', 'read'),
    region('/Users/ann/the "shop"/.claude/worktrees', 'write'),
    region('/Users/ann/the "shop"/app/.env', 'none', false),
  ],
  links: [],
  watched: [{ path: '/Users/ann/the "shop"/.mcp.json', target: '' }],
  network: { isShared: true },
}
const profileOf = (plan) => seatbelt({ ...PLAN, ...plan }, { built: path.dirname(BIN) }).wrapper[2]

/** The verdict of the last rule for this operation whose one path filter matches. */
function verdict(profile, operation, file) {
  const rules = [...profile.matchAll(/^\((allow|deny) (\S+) \((subpath|literal) ("(?:[^"\\]|\\.)*")\)\)$/gm)]
  return rules.findLast(([, , own, kind, quoted]) => {
    const named = JSON.parse(quoted)
    return own === operation && (named === file || (kind === 'subpath' && file.startsWith(named.replace(/\/?$/, '/'))))
  })[1]
}

test.each([
  ['src/a.ts', 'allow', 'allow'],
  ['../notes.txt', 'allow', 'deny'],
  ['.claude/settings.json', 'allow', 'deny'],
  ['.claude/worktrees/a/b.ts', 'allow', 'allow'],
  ['app/.env', 'deny', 'deny'],
  ['app', 'allow', 'deny'],
  ['.mcp.json', 'allow', 'deny'],
])('the profile on %s: read %s, write %s', (name, ...expected) => {
  const file = path.join('/Users/ann/the "shop"', name)
  expect(['file-read*', 'file-write*'].map((operation) => verdict(profileOf({}), operation, file))).toEqual(expected)
})

test('it denies by default, and opens the network only as far as the plan does', () => {
  expect(profileOf({})).toMatch(/^\(version 1\)\n\(deny default[\s\S]*\(allow network\*\)/)
  const origins = ['http://localhost:5432', 'https://example.org'].map((pattern) => ({ pattern, except: [] }))
  const profile = profileOf({ network: { isShared: false, origins } })
  expect(profile).not.toContain('(allow network*)')
  expect(profile.match(/\(remote ip "[^"]*"\)/g)).toEqual(['(remote ip "localhost:5432")'])
})

test('without sandbox-runtime it says what to install', () => {
  expect(() => seatbelt(PLAN, { built: emptyProject().root })).toThrow('needs @anthropic-ai/sandbox-runtime')
})
