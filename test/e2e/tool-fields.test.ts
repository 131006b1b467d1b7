// A new release of Claude Code may give a tool another path, URL or command. This finds it in the published types.
import fs from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import { project } from '../support/project.js'

const types = path.join(import.meta.dirname, 'node_modules/@anthropic-ai/claude-agent-sdk/sdk-tools.d.ts')
const TOOL_NAMES = {
  FileRead: 'Read',
  FileWrite: 'Write',
  FileEdit: 'Edit',
  ReadMcpResource: 'ReadMcpResourceTool',
  ReadMcpResourceDir: 'ReadMcpResourceDirTool',
}
const SUSPECT = /path|file|dir|folder|cwd|ur[li]|link|host|domain|command|cmd|script|attach|glob/i

function suspectFields() {
  const source = fs.readFileSync(types, 'utf8').replace(/\/\*\*.*?\*\//gs, '')
  const fields = [...source.matchAll(/^export interface (\w+)Input \{\n(.*?)^\}/gms)].flatMap(([, type, body]) =>
    [...body.matchAll(/(\w+)\??:/g)]
      .filter(([, field]) => SUSPECT.test(field.replace('description', '')))
      .map(([, field]) => `${TOOL_NAMES[type] ?? type}.${field}`),
  )
  return [...new Set(fields)].sort()
}

const [FILE, URL] = ['secret/a', 'https://secret.example/']

/** For each field, a call that is refused for what that field names. */
const JUDGED = {
  'Artifact.file_path': { file_path: FILE },
  'Artifact.file_paths': { file_paths: ['a', FILE] },
  'Artifact.out_dir': { out_dir: 'secret' },
  'Artifact.url': { url: URL },
  'Bash.allowed_domains': { command: 'ls', allowed_domains: ['*.secret.example'] },
  'Bash.command': { command: `cat ${FILE}` },
  'Edit.file_path': { file_path: FILE },
  'EnterWorktree.path': { path: 'secret' },
  'Glob.path': { pattern: '*', path: 'secret' },
  'Grep.glob': { pattern: 'x', glob: 'a' },
  'Grep.path': { pattern: 'x', path: 'secret' },
  'Monitor.allowed_domains': { command: 'ls', allowed_domains: ['secret.example:443'] },
  'Monitor.command': { command: `cat ${FILE}` },
  'Monitor.url': { ws: { url: 'wss://secret.example/' } },
  'NotebookEdit.notebook_path': { notebook_path: FILE },
  'Projects.local_path': { local_path: FILE },
  'Read.file_path': { file_path: FILE },
  'ReadMcpResourceDirTool.uri': { uri: 'file:///etc/secret' },
  'ReadMcpResourceTool.uri': { uri: 'file:///etc/secret' },
  'WebFetch.url': { url: URL },
  'Workflow.scriptPath': { scriptPath: FILE },
  'Write.file_path': { file_path: FILE },
}

/** Why the others reach nothing on this machine. */
const HARMLESS = {
  'Projects.path': 'names a document in the remote project',
  'ReportFindings.file': 'is only shown',
  'WebSearch.allowed_domains': 'filters results',
  'WebSearch.blocked_domains': 'filters results',
  'Workflow.script': 'can only start agents, whose calls are judged',
}

test("every path, URL and command in Claude Code's tools is known", () => {
  expect(suspectFields()).toEqual(Object.keys({ ...JUDGED, ...HARMLESS }).sort())
})

test('a deny holds for each of them', async () => {
  const deny = ['read,write file:/**/secret/**', 'read url:*://secret.example']
  const allow = ['read,write file:/**', 'read url:*', 'execute cmd:*', 'execute tool:*']
  const shop = project({ policy: { main: 'lead', deny, roles: { lead: { allow } } } })
  shop.write(FILE)
  for (const [field, input] of Object.entries(JUDGED)) {
    expect.soft(await shop.call({}, field.split('.')[0], input), field).toBe('denied_by_rule')
  }
})
