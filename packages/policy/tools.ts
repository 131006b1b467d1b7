import type { Policy, Tool } from './policy.js'

/** A tool as a front door names it: `mcp__db__query`, or `query` with or without its server. */
export interface ToolName {
  readonly tool: string
  readonly server?: string | undefined
}

const MCP = 'mcp__'

/** Hosts spell the other characters in the name of a server or a tool as underscores. */
export const hostSpelling = (name: string): string => name.replace(/[^\w-]/g, '_')

const prefixOf = (server: string): string => `${MCP}${hostSpelling(server)}__`

export const isMcpName = (tool: string): boolean => tool.startsWith(MCP)

/** The name that rules use: `mcp__SERVER__TOOL` for a tool on a server. */
export const fullNameOf = ({ tool, server }: ToolName): string =>
  server === undefined || tool.startsWith(prefixOf(server)) ? tool : prefixOf(server) + tool

/** What the tool may be called on its own server. A server's name may hold `__` too, so there can be several. */
export function bareNamesOf({ tool }: ToolName): string[] {
  if (!isMcpName(tool)) return [tool]
  return [...tool.slice(MCP.length + 1).matchAll(/_(?=_(.+))/gs)].map((match) => match[1] as string)
}

/** Every entry that says what this tool does: under its full name, or under its bare name on any server. */
export function toolsNamed(policy: Policy, call: ToolName): Tool[] {
  const names = [call.tool, fullNameOf(call), ...bareNamesOf(call)]
  return policy.tools.filter((entry) => names.includes(entry.name))
}

/** Whether the entry is for this very tool, and not for a namesake on another server. */
export function isExactly(entry: Tool, call: ToolName): boolean {
  if (call.server === undefined && call.tool === entry.name) return true
  if (call.server !== undefined && entry.server !== undefined && call.server !== entry.server) return false
  return fullNameOf(call) === fullNameOf({ tool: entry.name, server: entry.server })
}
