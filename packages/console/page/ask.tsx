import { useMemo, useState } from 'preact/hooks'
import { flatten } from '../../core/lists.js'
import { SCOPES } from '../../core/rules/rule.js'
import type { AuditRecord } from '../../store/audit-entry.js'
import { api, type Output, useAction, useLoad } from './api.js'
import { Choice, Fault, Field, Form, type Look, Verdict } from './parts.js'
import { objectIn } from './text.js'

type Answer = Output<'ask'>

const EXAMPLES = new Map([
  ['Bash', '{"command": "npm test"}'],
  ['Read', '{"file_path": "README.md"}'],
  ['Write', '{"file_path": "src/index.ts"}'],
  ['Edit', '{"file_path": "src/index.ts"}'],
  ['WebFetch', '{"url": "https://example.org"}'],
  ['Agent', '{"subagent_type": "coder", "prompt": "Fix the test"}'],
])

/** The log keeps no tool's input, so an entry is asked again by the access that decided it. */
function questionOf(agent: string, { tool = 'Bash', action, resource, ...entry }: Partial<AuditRecord> = {}) {
  const isAccess = entry.event === 'decision' && SCOPES.some((scope) => scope === action)
  return {
    ...{ agent: entry.agent ?? agent, isTool: !isAccess, tool, input: EXAMPLES.get(tool) ?? '{}', context: '' },
    ...{ action: (isAccess && action) || 'read', resource: (isAccess && resource) || '' },
  }
}

function lookOf({ authorized, onRequest }: Answer): Look {
  if (onRequest === 'granted') return ['good', 'plus', 'Would be allowed, with a grant on the spot']
  if (onRequest === 'pending') return ['warn', 'wait', 'Would wait for approval']
  return authorized ? ['good', 'yes', 'Would be allowed'] : ['bad', 'no', 'Would be refused']
}

export function Ask({ agent, entry }: { agent: string; entry: AuditRecord | undefined }) {
  const [form, setForm] = useState(() => questionOf(agent, entry))
  const { value: roots } = useLoad(() => api('hierarchy', { ended: false }), undefined)
  const agents = useMemo(() => flatten(roots ?? []), [roots])
  const asking = useAction<Answer>()

  /** An answer never stays beside a question that has changed. */
  function change(fields: Partial<typeof form>): void {
    setForm({ ...form, ...fields })
    asking.reset()
  }

  const field = (name: Exclude<keyof typeof form, 'isTool'>) => ({
    value: form[name],
    onChange: (value: string) => change({ [name]: value }),
  })

  function chooseTool(tool: string): void {
    const isExample = [...EXAMPLES.values(), '{}'].includes(form.input)
    change({ tool, input: (isExample && EXAMPLES.get(tool.trim())) || form.input })
  }

  async function ask(): Promise<Answer> {
    const { isTool, tool, input, action, resource, context } = form
    const call = isTool ? { tool, input: objectIn<Record<string, unknown>>(input, 'The input') } : { action, resource }
    return api('ask', { agent: form.agent, ...call, context: objectIn(context, 'The context') })
  }

  return (
    <Form onSubmit={() => asking.run(ask)}>
      <p class="quiet">Try a call as any agent. Nothing runs and no budget is spent. The log marks it as a trial.</p>
      <Field label="As agent" suggestions={agents.map(({ id, label }) => [id, label])} {...field('agent')} />
      <Choice
        label="Ask by"
        options={{ 'Tool call': true, Resource: false }}
        value={form.isTool}
        onChange={(isTool) => change({ isTool })}
      />
      {form.isTool ? (
        <>
          <Field label="Tool" suggestions={[...EXAMPLES.keys()]} value={form.tool} onChange={chooseTool} />
          <Field label="Input, as JSON" rows={3} {...field('input')} />
        </>
      ) : (
        <>
          <Field label="Scope" suggestions={SCOPES} {...field('action')} />
          <Field label="Resource" placeholder="file:src/index.ts" {...field('resource')} />
        </>
      )}
      <Field label="Context, if its token has one" placeholder='{"swarm": "123"}' {...field('context')} />
      <div class="actions">
        <button type="submit" class="solid" aria-busy={asking.isBusy}>
          Check
        </button>
      </div>
      <Fault fault={asking.fault} />
      {asking.value && <Verdict decision={asking.value} look={lookOf(asking.value)} />}
    </Form>
  )
}
