// A stand-in for a model's API that plays scripts, so that a real host runs with no account.
import { once } from 'node:events'
import http from 'node:http'
import { json } from 'node:stream/consumers'
import { messagesOf, responseEventsOf } from './responses-api.js'

/** Put it in a prompt, and the agent that gets the prompt plays that script. */
export const play = (script) => `[script:${script}]`

export const tool = (name, input) => ({ name, input })

const blocksOf = ({ content }) => (typeof content === 'string' ? [{ type: 'text', text: content }] : content)
const textOf = (message) =>
  blocksOf({ content: [], ...message })
    .map(({ text = '' }) => text)
    .join('\n')

/** The latest marker names the script, so a resumed agent can play a new one. The replies since then give the step. */
function positionIn(messages) {
  for (const [index, message] of [...messages.entries()].reverse()) {
    const script = message.role !== 'assistant' && [...textOf(message).matchAll(/\[script:([\w-]+)\]/g)].at(-1)?.[1]
    if (script) return { script, step: messages.slice(index).filter(({ role }) => role === 'assistant').length }
  }
  return {}
}

function* eventsOf(calls, model) {
  const usage = { input_tokens: 1, output_tokens: 1 }
  const id = `msg_${crypto.randomUUID()}`
  yield { type: 'message_start', message: { id, type: 'message', role: 'assistant', model, content: [], usage } }
  const blocks = calls.map(({ id, name, input }) => [
    { type: 'tool_use', id, name, input: {} },
    { type: 'input_json_delta', partial_json: JSON.stringify(input) },
  ])
  if (calls.length === 0) {
    blocks.push([
      { type: 'text', text: '' },
      { type: 'text_delta', text: 'Done.' },
    ])
  }
  for (const [index, [content_block, delta]] of blocks.entries()) {
    yield { type: 'content_block_start', index, content_block }
    yield { type: 'content_block_delta', index, delta }
    yield { type: 'content_block_stop', index }
  }
  yield { type: 'message_delta', delta: { stop_reason: calls.length > 0 ? 'tool_use' : 'end_turn' }, usage }
  yield { type: 'message_stop' }
}

/**
 * `scripts` maps a name to its steps, one for each turn. A step is a `tool(…)`, a list of them to call at once, or a
 * function that returns either. The function gets the script's calls so far and may wait: that holds the agent mid-run.
 * `calls` has each script's calls, with the `isError` and `text` that the host reported back.
 */
export async function startModel(scripts, socket) {
  const calls = Object.fromEntries(Object.keys(scripts).map((script) => [script, []]))
  const requests = []
  const faults = []

  async function nextCalls({ messages, tools = [] }) {
    for (const result of messages.flatMap(blocksOf).filter(({ type }) => type === 'tool_result')) {
      const call = Object.values(calls)
        .flat()
        .find(({ id }) => id === result.tool_use_id)
      if (call) Object.assign(call, { isError: result.is_error === true, text: textOf(result) })
    }
    const { script, step } = positionIn(messages)
    // With no tools it is one of the host's own errands, such as naming the session.
    const planned = (tools.length > 0 && scripts[script]?.[step]) || []
    const made = [typeof planned === 'function' ? await planned(calls[script]) : planned]
      .flat()
      .map((call) => ({ ...call, id: `toolu_${crypto.randomUUID().replaceAll('-', '')}` }))
    calls[script]?.push(...made)
    return made
  }

  const server = http.createServer(async (request, response) => {
    const [, api] = /^\/v1\/(messages|responses)(?:\?|$)/.exec(request.url) ?? []
    if (request.method !== 'POST' || !api) return response.writeHead(404).end()
    const body = await json(request)
    requests.push(body)
    const made = await nextCalls({
      tools: body.input?.[0]?.tools,
      ...body,
      messages: body.messages ?? messagesOf(body.input),
    }).catch((error) => {
      faults.push(error)
      return []
    })
    response.writeHead(200, { 'content-type': 'text/event-stream' })
    for (const event of (api === 'messages' ? eventsOf : responseEventsOf)(made, body.model)) {
      response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`)
    }
    return response.end()
  })
  await once(server.listen(socket), 'listening')
  return { calls, requests, faults, close: () => server.close().closeAllConnections() }
}
