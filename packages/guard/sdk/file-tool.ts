import fs from 'node:fs'
import path from 'node:path'
import { z } from 'zod'
import { fileName, isInside, realPathOf } from '../../accesses/files/real-path.js'
import { CapchainError, invalidInput, messageOf } from '../../core/errors.js'
import type { ToolDefinition } from './registry.js'

/** The folder that the file tool works under, and its limits. */
export interface FileToolOptions {
  /** Paths start here, and none leaves it, whatever a token allows. */
  readonly base: string
  /** Default: `files`. */
  readonly name?: string | undefined
  readonly description?: string | undefined
  /** Default: 2. */
  readonly sensitivity?: number | undefined
  /** The largest file that it reads. Default: 10 MiB. */
  readonly maxBytes?: number | undefined
}

/** `content` for a read, `entries` for a list and `bytes` for a write. */
export interface FileResult {
  readonly content?: string
  readonly entries?: string[]
  readonly bytes?: number
}

const schemaFor = (base: string) =>
  z
    .strictObject({
      action: z.enum(['read', 'list', 'write']),
      path: z
        .string()
        .regex(/^[^\0]+$/)
        .describe("Relative to the tool's folder.")
        .transform((text) => path.resolve(base, text)),
      content: z.string().optional().describe('The text to write.'),
    })
    .refine(({ action, content }) => (action === 'write') === (content !== undefined), 'only a write has "content"')

const { O_RDONLY, O_WRONLY, O_CREAT, O_TRUNC, O_NOFOLLOW = 0, O_NONBLOCK = 0 } = fs.constants

/**
 * Reads, lists and writes text files under one folder. Each call needs `read` or `write` on its real path.
 *
 * @example
 * ```js
 * const files = guard.register(fileTool({ base: guard.folder }))
 * const input = { action: 'write', path: 'notes.txt', content: 'hello' }
 * const presentation = await (await lead.holder()).present({ audience: 'files', request: { tool: 'files', input } })
 * assert.deepEqual(await files.call(presentation, input), { bytes: 5 })
 * ```
 */
export function fileTool(options: FileToolOptions): ToolDefinition<ReturnType<typeof schemaFor>, FileResult> {
  const { name = 'files', description = 'Reads, lists and writes text files.', sensitivity = 2 } = options
  const base = realPathOf(path.resolve(options.base)).real
  return {
    ...{ name, description, sensitivity },
    input: schemaFor(base),
    accesses: [{ resource: 'file:{path}', by: 'action', read: ['read', 'list'], write: ['write'] }],
    run({ action, path: given, content = '' }) {
      const { real } = realPathOf(given)
      if (!isInside(fileName(real), fileName(base))) {
        throw new CapchainError('outside_base', `${given} leads out of the folder of ${name}`, `Stay under ${base}.`)
      }
      try {
        if (action === 'list') return { entries: fs.readdirSync(real).sort() }
        return action === 'read' ? read(real, options.maxBytes ?? 10 * 2 ** 20) : write(real, content)
      } catch (error) {
        throw error instanceof CapchainError ? error : new CapchainError('tool_failed', messageOf(error))
      }
    },
  }
}

function read(file: string, maxBytes: number): FileResult {
  return withFile(file, O_RDONLY, (descriptor, size) => {
    if (size > maxBytes) throw invalidInput(`${file} is over ${maxBytes} bytes`)
    return { content: fs.readFileSync(descriptor, 'utf8') }
  })
}

function write(file: string, content: string): FileResult {
  fs.mkdirSync(path.dirname(file), { recursive: true })
  return withFile(file, O_WRONLY | O_CREAT | O_TRUNC, (descriptor) => {
    fs.writeFileSync(descriptor, content)
    return { bytes: Buffer.byteLength(content) }
  })
}

/** `file` is a real path, so a link found there now was put there since. A pipe must not block the process. */
function withFile(file: string, flags: number, use: (descriptor: number, size: number) => FileResult): FileResult {
  const descriptor = fs.openSync(file, flags | O_NOFOLLOW | O_NONBLOCK)
  try {
    const stats = fs.fstatSync(descriptor)
    if (!stats.isFile()) throw invalidInput(`${file} is not a plain file`)
    return use(descriptor, stats.size)
  } finally {
    fs.closeSync(descriptor)
  }
}
