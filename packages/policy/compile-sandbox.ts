import { z } from 'zod'
import { invalidInput } from '../core/errors.js'
import { cmd } from '../core/rules/kinds/cmd.js'
import { file } from '../core/rules/kinds/file.js'
import type { PolicyDocument } from './includes.js'
import { DEFAULT_SANDBOX, SANDBOX_LEVELS, type SandboxPolicy } from './sandbox.js'
import { keys, list } from './shapes.js'

const paths = (meaning: string) => list(z.string().min(1)).describe(meaning)

export const sandboxKeys = keys({
  minimum: z.enum(SANDBOX_LEVELS).optional().describe('The weakest level that a person may choose. Default: none.'),
  confine_main: z.boolean().optional().describe("Confines all of the main agent's commands."),
  outputs: paths(
    'Folders that programs may write if git ignores them. Default: dist, build, coverage, target and caches.',
  ),
  read: paths('Further paths that programs may read, such as a toolchain.'),
  write: paths('Further files and folders that programs may write.'),
  create_in: paths('Folders of the project in which programs may make new entries.'),
  load: paths('Denied files that programs may read, though no call may name them.'),
  credentials: list(keys({ files: z.array(z.string().min(1)), commands: z.array(z.string().min(1)) })).describe(
    'Denied files that a line made wholly of these commands may read. Default: the files of gh, for "gh pr".',
  ),
})

type SandboxData = z.infer<typeof sandboxKeys>

const pattern = (text: string): string => file.patternOf(text.replace(/^file:/, ''))

function plainPath(text: string): string {
  const path = pattern(text).replace(/\/\*\*$/, '')
  if (path.includes('*')) throw invalidInput(`"${text}" holds a wildcard`, 'Name a file or a folder.')
  return path
}

/** Lists add up over the documents. `outputs` and `credentials` have their defaults only where none states them. */
export function compileSandbox(documents: readonly PolicyDocument[]): SandboxPolicy {
  const stated = documents.flatMap(({ data, site }) =>
    data.sandbox ? { data: data.sandbox, site: site.at('sandbox') } : [],
  )
  const listed = (
    key: 'outputs' | 'read' | 'write' | 'create_in' | 'load',
    compile: (text: string) => string,
  ): string[] => stated.flatMap(({ data, site }) => site.each(key, data[key], compile))
  const isStated = (key: keyof SandboxData): boolean => stated.some(({ data }) => data[key] !== undefined)
  const credentials = stated.flatMap(({ data, site }) =>
    site.each('credentials', data.credentials, ({ files, commands }, at) => ({
      files: at.each('files', files, pattern),
      commands: at.each('commands', commands, (text) => cmd.patternOf(text.replace(/^cmd:/, ''))),
    })),
  )
  return {
    minimum:
      SANDBOX_LEVELS.findLast((level) => stated.some(({ data }) => data.minimum === level)) ?? DEFAULT_SANDBOX.minimum,
    confineMain: stated.some(({ data }) => data.confine_main),
    outputs: isStated('outputs') ? listed('outputs', plainPath) : DEFAULT_SANDBOX.outputs,
    read: listed('read', pattern),
    write: listed('write', plainPath),
    createIn: listed('create_in', plainPath),
    load: listed('load', pattern),
    credentials: isStated('credentials') ? credentials : DEFAULT_SANDBOX.credentials,
  }
}
