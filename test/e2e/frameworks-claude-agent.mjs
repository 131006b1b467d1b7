// A program on the Claude Agent SDK, in which nothing but capchain stops a call.
import { query } from '@anthropic-ai/claude-agent-sdk'
import { Guard } from '../../dist/lib/guard/index.js'
import { claudeAgentHooks } from '../../dist/lib/hosts/frameworks/index.js'

const options = {
  hooks: claudeAgentHooks(new Guard()),
  agents: { coder: { description: 'Writes code', prompt: 'Do the task.' } },
  permissionMode: 'bypassPermissions',
  allowDangerouslySkipPermissions: true,
  settingSources: [],
}
for await (const { type } of query({ prompt: process.argv[2], options })) console.log(type)
