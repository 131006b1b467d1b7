import { z } from 'zod'
import { duration, keys, list, rule } from './shapes.js'

const requestRule = keys({
  name: z.string().optional().describe('Shown in answers and in the audit log.'),
  description: z.string().optional(),
  conditions: list(z.string()).describe('All must hold, such as task.type == "report" or resource.sensitivity <= 2.'),
  superior_holds: list(z.string()).describe("Scopes and capabilities that the agent's own superior must hold."),
  claims: list(z.string()).describe('The most that is given, as claims.'),
  allow: list(rule).describe('The most that is given, as rules.'),
  ttl: duration.optional().describe('The longest that it is given for. Default: 5m.'),
  max_uses: z.int().min(1).optional().describe('Allowed calls for each token.'),
  approval: z
    .union([z.boolean(), z.int().min(1)], { error: 'write true, or how many approvers it takes' })
    .optional()
    .describe('Waits for a person, or for this many approver keys.'),
})

/** The keys that this adds to the top of a policy. */
export const requestKeys = {
  requests: keys({
    rules: list(requestRule).describe('The first that applies, and offers some of what is wanted, decides.'),
    approval_from: z.int().min(1).optional().describe('From this sensitivity up, every request waits for approval.'),
    approvals: z.int().min(1).optional().describe('How many approvers an approval takes. Default: 1.'),
    approvers: list(z.string()).describe('The public keys that may approve. Default: every trusted approver key.'),
  })
    .nullish()
    .describe('What agents may ask their superiors for.'),
  exclusive: list(z.array(z.string()).min(2, 'write at least two rules')).describe(
    'Lists of rules. An agent may hold only one rule of a list at a time.',
  ),
}

export type RequestsData = z.infer<z.ZodObject<typeof requestKeys>>
export type RequestRuleData = z.infer<typeof requestRule>
