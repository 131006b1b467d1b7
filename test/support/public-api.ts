// What the package exports, read from the declarations that it ships.
import fs from 'node:fs'
import path from 'node:path'
import { parseSync } from 'rolldown/utils'

const REPOSITORY = path.resolve(import.meta.dirname, '../..')
const { exports } = JSON.parse(fs.readFileSync(path.join(REPOSITORY, 'package.json'), 'utf8'))

export const ENTRIES = Object.entries(exports)
  .filter(([, target]) => target.types)
  .map(([entry, { types }]) => ({ entry: path.posix.join('capchain', entry), file: path.join(REPOSITORY, types) }))

function parse(file) {
  const text = fs.readFileSync(file, 'utf8')
  const { program, comments } = parseSync(file, text)
  return { text, comments, statements: program.body.filter(({ type }) => type === 'ExportNamedDeclaration') }
}

const namesOf = ({ declaration, specifiers }) =>
  declaration
    ? [(declaration.declarations?.[0] ?? declaration).id.name]
    : specifiers.map(({ exported }) => exported.name)

/** Follows re-exports to where a name is declared. */
function declarationOf(file, name) {
  const { text, comments, statements } = parse(file)
  const statement = statements.find((each) => namesOf(each).includes(name))
  if (statement.source) {
    const { local } = statement.specifiers.find(({ exported }) => exported.name === name)
    return declarationOf(path.resolve(path.dirname(file), statement.source.value.replace(/js$/, 'd.ts')), local.name)
  }
  const comment = comments.find(
    ({ start, end }) => start < statement.start && text.slice(end, statement.start).trim() === '',
  )
  return { doc: comment?.value ?? '', source: text.slice(statement.start, statement.end) }
}

export const exportsOf = ({ file }) =>
  parse(file)
    .statements.flatMap(namesOf)
    .sort()
    .map((name) => ({ name, ...declarationOf(file, name) }))
