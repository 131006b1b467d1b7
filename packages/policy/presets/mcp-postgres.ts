/** The usual PostgreSQL MCP servers, under the name `postgres`. Their SQL is judged table by table. */
export const MCP_POSTGRES = `\
include: [roles]

tools:
  mcp__postgres__query: &sql { sql: { argument: sql, dialect: postgres } }
  mcp__postgres__execute_sql: *sql
  mcp__postgres__explain_query: *sql

roles:
  readonly:
    allow: [read table:*, execute tool:mcp__postgres__query, execute tool:mcp__postgres__execute_sql,
      execute tool:mcp__postgres__explain_query, execute tool:mcp__postgres__list_schemas,
      execute tool:mcp__postgres__list_objects, execute tool:mcp__postgres__get_object_details]
`
