import { expect, test } from 'vitest'
import { policyJsonSchema } from './json-schema.js'

// After a change to the policy's keys, write the file again with: npx vitest run json-schema -u
test('the shipped schema is current', async () => {
  await expect(`${JSON.stringify(policyJsonSchema(), null, 1)}\n`).toMatchFileSnapshot('../../docs/policy.schema.json')
})
