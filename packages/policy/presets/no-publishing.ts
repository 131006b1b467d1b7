/** What cannot be taken back, denied to every sub-agent. The shell analysis counts other spellings as one of these. */
export const NO_PUBLISHING = `\
include: [roles]

roles:
  readonly:
    deny: [
      # Overwriting or deleting a remote branch.
      execute cmd:git push --force, execute cmd:git push --force-with-lease, execute cmd:git push --delete,
      execute tool:mcp__*delete_branch,
      # Merging a pull request.
      execute cmd:gh pr merge, execute tool:mcp__*merge_pull_request, execute tool:mcp__*merge_merge_request,
      execute tool:mcp__*accept_merge_request, execute tool:mcp__*auto_merge,
      # Publishing a package.
      execute cmd:npm publish, execute cmd:twine upload, execute cmd:cargo publish, execute cmd:gem push,
      execute cmd:nuget push, execute cmd:docker push, execute cmd:mvn deploy, execute cmd:gradle publish,
      execute cmd:helm push, execute cmd:mix hex.publish, execute cmd:dart pub publish, execute cmd:pod trunk push,
      execute cmd:gh release create]
`
