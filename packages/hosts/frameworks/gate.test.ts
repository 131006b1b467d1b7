import { expect, test } from 'vitest'
import { outcome, temporaryGuard } from '../../../test/support/team.js'
import { decideUse } from './gate.js'

test.each(['weather', 'TaskCreate', 'Skill', 'Glob'])(
  "a framework's tool %s needs the right to call it",
  async (tool) => {
    const { guard } = temporaryGuard({})
    const reader = await guard.spawn({ agent: 'reader', allow: ['read file:**'] })
    const caller = await guard.spawn({ agent: 'caller', allow: ['read file:**', `execute tool:${tool}`] })
    const use = (agent) => outcome(decideUse(agent, tool, { pattern: '*.md' }, {}))
    expect([await use(reader), await use(caller)]).toEqual(['not_granted', 'allowed'])
  },
)
