// The scripted model in the dialect of Codex and Copilot CLI.

/** The conversation as the Messages API would have it. This API does not mark a failed call. */
export function messagesOf(items) {
  const messages = []
  for (const { type, role, content = [], call_id, output } of items) {
    const isReply = role === 'assistant' || /_call$/.test(type)
    if (output !== undefined) {
      messages.push({ role: 'user', content: [{ type: 'tool_result', tool_use_id: call_id, content: output }] })
    } else if (!isReply) messages.push({ role: 'user', content })
    else if (messages.at(-1)?.role !== 'assistant') messages.push({ role: 'assistant', content: [] })
  }
  return messages
}

/** A call whose input is text goes to a free-form tool. `a.b` is the tool `b` in the namespace `a`. */
function itemOf({ id, name: fullName, input }) {
  const [name, namespace] = fullName.split('.').reverse()
  const body =
    typeof input === 'string'
      ? { type: 'custom_tool_call', input }
      : { type: 'function_call', arguments: JSON.stringify(input) }
  return { id, call_id: id, status: 'completed', name, namespace, ...body }
}

export function* responseEventsOf(calls) {
  const id = crypto.randomUUID()
  const done = { type: 'message', id, role: 'assistant', content: [{ type: 'output_text', text: 'Done.' }] }
  const output = calls.length > 0 ? calls.map(itemOf) : [done]
  yield { type: 'response.created', response: { id, output: [] } }
  for (const [output_index, item] of output.entries()) {
    yield { type: 'response.output_item.added', output_index, item }
    yield { type: 'response.output_item.done', output_index, item }
  }
  const usage = { input_tokens: 1, output_tokens: 1, total_tokens: 2 }
  yield { type: 'response.completed', response: { id, status: 'completed', output, usage } }
}
