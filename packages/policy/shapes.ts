import { z } from 'zod'

/** A map with these keys and no others. An unknown key's issue lists the known ones, for `Site` to choose a hint from. */
export const keys = <Shape extends z.ZodRawShape>(shape: Shape) =>
  z.strictObject(shape, {
    error: (issue) => (issue.code === 'unrecognized_keys' ? Object.keys(shape).join(' ') : undefined),
  })

export const isMapping = (data: unknown): data is Record<string, unknown> =>
  typeof data === 'object' && data !== null && Object.getPrototypeOf(data) === Object.prototype

/** Holds the shape of each `named` map's values, which JSON Schema cannot read from a Map. */
export const namedValues = new WeakMap<object, z.ZodType>()

/** A map whose keys the user chooses. It is read as a Map, because `z.record` silently drops a key `__proto__`. */
export function named<Values extends z.ZodType>(values: Values) {
  const map = z.map(z.string(), values)
  namedValues.set(map, values)
  return z.preprocess((data) => (isMapping(data) ? new Map(Object.entries(data)) : data), map)
}

/** YAML reads a key whose items are all commented out as null. */
export const list = <Item extends z.ZodType>(item: Item) => z.array(item).nullish()

export const names = z.union([z.string(), z.array(z.string())], { error: 'write a name or a list of names' }).nullish()
export const value = z.union([z.string(), z.int(), z.boolean()], { error: 'write text, a whole number, true or false' })
export const duration = z.union([z.string(), z.int()], { error: 'write a duration, such as 15m or 1h30m' })

const bounds = keys({ oneOf: z.array(value).optional(), min: z.int().optional(), max: z.int().optional() })

export const rule = z.union(
  [
    z.string(),
    keys({
      rule: z.string(),
      except: list(z.string()).describe('Resources that the rule leaves out.'),
      where: named(
        z.union([z.string(), z.int(), z.boolean(), bounds], {
          error: 'write a value, or a map with oneOf, min or max',
        }),
      )
        .optional()
        .describe("Limits on the call's arguments."),
    }),
  ],
  { error: 'write a rule, such as "read file:src/**"' },
)
export type RuleData = z.infer<typeof rule>
