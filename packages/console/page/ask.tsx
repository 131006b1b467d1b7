import { useMemo, useState } from 'preact/hooks'
import type { Decision } from '../../core/decision.js'
import { SCOPES } from '../../core/rules/rule.js'
import { api, useAction, useLoad } from './api.js'
import { Choice, Evaluation, Fault, Field, Form } from './parts.js'
import { jsonIn } from './text.js'
import { everyAgent } from './tree.js'

const EXAMPLES = new Map([
  ['Bash', '{"command": "npm test"}'],
  ['Read', '{"file_path": "README.md"}'],
  ['Write', '{"file_path": "src/index.ts"}'],
  ['Edit', '{"file_path": "src/index.ts"}'],
  ['WebFetch', '{"url": "https://example.org"}'],
  ['Agent', '{"subagent_type": "coder", "prompt": "Fix the test"}'],
])

export function Ask({ initialAgent, isShown }: { initialAgent: string; isShown: boolean }) {
  const [isTool, setIsTool] = useState(true)
  const [form, setForm] = useState({
    ...{ agent: initialAgent, tool: 'Bash', input: EXAMPLES.get('Bash') as string },
    ...{ action: 'read', resource: '', context: '' },
  })
  const { value: roots } = useLoad(async () => (isShown ? api('hierarchy', { ended: false }) : []), isShown)
  const agents = useMemo(() => everyAgent(roots ?? []).map(({ id }) => id), [roots])
  const asking = useAction<Decision>()

  /** An answer never stays beside a question that has changed. */
  function change(fields: Partial<typeof form>): void {
    setForm({ ...form, ...fields })
    asking.reset()
  }

  const field = (name: keyof typeof form) => ({
    value: form[name],
    onChange: (value: string) => change({ [name]: value }),
  })

  function chooseTool(tool: string): void {
    const isExample = [...EXAMPLES.values()].includes(form.input)
    change({ tool, input: (isExample && EXAMPLES.get(tool)) || form.input })
  }

  function chooseKind(value: boolean): void {
    setIsTool(value)
    asking.reset()
  }

  async function ask(): Promise<Decision> {
    const { agent, tool, input, action, resource, context } = form
    const call = isTool ? { tool, input: jsonIn(input, 'The input') } : { action, resource }
    return api('ask', { agent, ...call, context: jsonIn(context, 'The context') })
  }

  return (
    <Form onSubmit={() => asking.run(ask)}>
      <p class="quiet">Try a call as any agent. Nothing runs and no budget is spent. The log marks it as a trial.</p>
      <Field label="As agent" suggestions={agents} {...field('agent')} />
      <Choice label="Ask by" options={{ 'Tool call': true, Resource: false }} value={isTool} onChange={chooseKind} />
      {isTool ? (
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
        <button type="submit" class="solid" disabled={asking.isBusy || form.agent === ''}>
          Check
        </button>
      </div>
      <Fault fault={asking.fault} />
      {asking.value && <Evaluation decision={asking.value} yes="Would be allowed" no="Would be refused" />}
    </Form>
  )
}
