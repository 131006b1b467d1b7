import { z } from 'zod'
import { grant, policyFile, roleFile } from './schema.js'
import { namedValues } from './shapes.js'

/** The JSON Schema for editors: of policy.yaml, or of a file in policies/. */
export function policyJsonSchema(): object {
  return jsonSchemaOf(z.union([policyFile, roleFile, grant]).meta({ title: 'capchain policy' }))
}

function jsonSchemaOf(shape: z.ZodType): object {
  return z.toJSONSchema(shape, {
    target: 'draft-7',
    unrepresentable: 'any',
    override({ zodSchema, jsonSchema }) {
      const values = namedValues.get(zodSchema)
      if (!values) return
      const { $schema: _, ...additionalProperties } = jsonSchemaOf(values) as { $schema?: string }
      Object.assign(jsonSchema, { type: 'object', additionalProperties })
    },
  })
}
