/** GitHub's MCP server, under the name `github`. The top-level agent and `general` may call any tool already. */
export const MCP_GITHUB = `\
include: [roles]

roles:
  readonly:
    allow:
      - rule: execute tool:mcp__github__get_*
        except: &secrets [tool:*secret*] # an alert quotes the secret that was found
      - rule: execute tool:mcp__github__list_*
        except: *secrets
      - execute tool:mcp__github__search_*
      - execute tool:mcp__github__issue_read
      - execute tool:mcp__github__pull_request_read
  reviewer:
    allow:
      - execute tool:mcp__github__add_issue_comment
      - execute tool:mcp__github__add_comment_to_pending_review
      - execute tool:mcp__github__pull_request_review_write
      - execute tool:mcp__github__create_pull_request_review
`
