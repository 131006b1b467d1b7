export { type ClaudeAgentOptions, claudeAgentHooks } from './claude-agent-sdk.js'
export type { AdapterOptions } from './gate.js'
export { guardMiddleware } from './langchain.js'
export { guardTools } from './vercel-ai.js'
