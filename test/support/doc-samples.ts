// Runs the manual's code as a reader would: against the built package, in a project that was just set up.
// A page's ```js and ```ts samples make one module. One fenced as "js alone" is its own; "js e2e" needs test/e2e's packages.
import fs from 'node:fs'
import path from 'node:path'
import { build } from 'rolldown'
import { emptyProject } from './project.js'

const REPOSITORY = path.resolve(import.meta.dirname, '../..')
const FENCE = /^( *)(`{3,})(?:js|mjs|ts|javascript|typescript)\b *(\w*)[^\n]*\n(.*?)^ *\2/gms

function programsOf(page) {
  const text = fs.readFileSync(path.join(REPOSITORY, page), 'utf8')
  const programs = new Map()
  for (const { 3: mark, 4: code, index } of text.matchAll(FENCE)) {
    const line = text.slice(0, index).split('\n').length
    const name = mark === '' ? page : `${page}:${line}`
    programs.set(name, { name, isEndToEnd: mark === 'e2e', code: `${programs.get(name)?.code ?? ''}\n${code}` })
  }
  return [...programs.values()]
}

export const samplePrograms = () =>
  ['.', 'docs']
    .flatMap((folder) =>
      fs
        .readdirSync(path.join(REPOSITORY, folder), { recursive: folder === 'docs' })
        .map((file) => path.join(folder, file)),
    )
    .filter((file) => file.endsWith('.md'))
    .flatMap(programsOf)

const withoutRepeatedImports = (code) =>
  code
    .split(/\r?\n/)
    .filter((line, index, lines) => !/^import .* from /.test(line) || lines.indexOf(line) === index)
    .join('\n')

export async function runSample({ code, isEndToEnd }) {
  const { base, root, write, link, run } = emptyProject()
  link('node_modules/capchain', REPOSITORY)
  link(path.join(base, 'node_modules'), path.join(REPOSITORY, isEndToEnd ? 'test/e2e' : '', 'node_modules'))
  const input = write(path.join(base, 'sample.ts'), withoutRepeatedImports(code))
  const bin = path.join(root, 'sample.mjs')
  // Only to strip types and lower `await using`, for which the bundler brings its helpers.
  const external = (id) => id !== input && !/@oxc-project|^\0/.test(id)
  await build({
    input,
    external,
    treeshake: false,
    platform: 'node',
    transform: { target: 'node20.19' },
    output: { file: bin },
  })
  await run(['init'])
  const { status, stderr } = await run([], { bin })
  return status === 0 ? 'ran' : stderr
}
