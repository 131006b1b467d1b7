import path from 'node:path'
import { z } from 'zod'
import { invalidInput } from '../core/errors.js'
import { leadsOut } from './files.js'
import type { PolicyFile } from './policy.js'
import { keys, list, named, value } from './shapes.js'
import { formatProblem, type Location, type Problem, Site } from './source.js'

export const TESTS_FILE = '.capchain/policy.test.yaml'

const call = z.union(
  [
    z.string().regex(/^\s*\w+\s+\w[\w-]*:./, 'write one scope and one resource, such as "read file:a.ts"'),
    keys({
      run: z.string().optional(),
      tool: z.string().optional(),
      input: z.record(z.string(), z.unknown()).optional(),
      code: z.string().optional(),
    }).refine(({ run, tool }) => (run === undefined) !== (tool === undefined), 'give either "run" or "tool"'),
  ],
  { error: 'write an access such as "read file:a.ts", or a map with "run" or "tool"' },
)

const suite = keys({
  name: z.string().optional(),
  role: z.string().optional(),
  type: z.string().optional(),
  under: list(z.string()),
  agent: z.string().optional(),
  task: z.string().optional(),
  attributes: named(value).optional(),
  context: named(value).optional(),
  at: z.iso.datetime({ offset: true, error: 'write a time such as 2030-01-31T09:00:00Z' }).optional(),
  allow: list(call),
  deny: list(call),
}).refine(({ allow, deny }) => allow?.length || deny?.length, 'list a call under "allow" or "deny"')

const shape = keys({ version: z.literal(1).optional(), tests: z.array(suite).min(1, 'write at least one') })

/** One call and the answer that it should get. */
export interface Expectation extends Location {
  readonly call: z.infer<typeof call>
  readonly allowed: boolean
}

/** An agent, and what is expected of it. */
export type Suite = Omit<z.infer<typeof suite>, 'allow' | 'deny'> &
  Location & { readonly expectations: readonly Expectation[] }

export function parseSuites(file: PolicyFile): Suite[] {
  const problems: Problem[] = []
  const isOutside = leadsOut(file.name, path.resolve(file.name, '..'))
  const { site, data } = Site.openAs([shape], { ...file, isOutside }, problems)
  const checked = data === undefined ? undefined : site.check(shape, data)
  const [problem] = problems
  if (problem) throw invalidInput(formatProblem(problem), problem.suggestion)
  return site.each('tests', checked?.tests, ({ allow, deny, ...agent }, at) => ({
    ...agent,
    ...at.location,
    expectations: [
      ...at.each('allow', allow, (call, { location }) => ({ ...location, call, allowed: true })),
      ...at.each('deny', deny, (call, { location }) => ({ ...location, call, allowed: false })),
    ],
  }))
}
