/** Commands that only read, for every sub-agent. */
export const READ_ONLY_COMMANDS = `\
roles:
  readonly:
    match: [] # the preset "roles" says which types get it
    allow: [
      # What these write or run through a flag, as in "sed -i" or "find -exec", needs a rule of its own.
      execute cmd:cd, execute cmd:pushd, execute cmd:popd, execute cmd:pwd, execute cmd:echo, execute cmd:printf,
      execute cmd:ls, execute cmd:cat, execute cmd:head, execute cmd:tail, execute cmd:wc, execute cmd:grep,
      execute cmd:egrep, execute cmd:fgrep, execute cmd:zgrep, execute cmd:zcat, execute cmd:rg, execute cmd:find,
      execute cmd:fd, execute cmd:sed, execute cmd:awk, execute cmd:sort, execute cmd:uniq, execute cmd:cut,
      execute cmd:tr, execute cmd:nl, execute cmd:tac, execute cmd:rev, execute cmd:paste, execute cmd:join,
      execute cmd:fold, execute cmd:expand, execute cmd:column, execute cmd:jq, execute cmd:yq, execute cmd:diff,
      execute cmd:cmp, execute cmd:comm, execute cmd:tree, execute cmd:stat, execute cmd:file, execute cmd:du,
      execute cmd:df, execute cmd:od, execute cmd:xxd, execute cmd:hexdump, execute cmd:strings, execute cmd:base64,
      execute cmd:md5, execute cmd:md5sum, execute cmd:shasum, execute cmd:sha1sum, execute cmd:sha256sum,
      execute cmd:sha512sum, execute cmd:cksum, execute cmd:which, execute cmd:type, execute cmd:whereis,
      execute cmd:basename, execute cmd:dirname, execute cmd:realpath, execute cmd:readlink, execute cmd:date,
      execute cmd:sleep, execute cmd:seq, execute cmd:expr, execute cmd:uname, execute cmd:whoami, execute cmd:id,
      execute cmd:nproc, execute cmd:uptime, execute cmd:env, execute cmd:printenv, execute cmd:ps, execute cmd:pgrep,
      execute cmd:lsof,
      # What curl fetches or sends needs a url rule.
      execute cmd:curl,
      # Each way of listing counts as the form that is named here: "git branch -r" as "git branch --list".
      execute cmd:git status, execute cmd:git diff, execute cmd:git log, execute cmd:git show, execute cmd:git blame,
      execute cmd:git grep, execute cmd:git ls-files, execute cmd:git ls-tree, execute cmd:git ls-remote,
      execute cmd:git rev-parse, execute cmd:git rev-list, execute cmd:git merge-base, execute cmd:git describe,
      execute cmd:git shortlog, execute cmd:git cat-file, execute cmd:git show-ref, execute cmd:git for-each-ref,
      execute cmd:git name-rev, execute cmd:git check-ignore, execute cmd:git count-objects, execute cmd:git cherry,
      execute cmd:git diff-tree, execute cmd:git range-diff, execute cmd:git branch --list,
      execute cmd:git tag --list, execute cmd:git stash list, execute cmd:git stash show, execute cmd:git remote show,
      execute cmd:git remote get-url, execute cmd:git config get, execute cmd:git reflog show,
      execute cmd:git worktree list, execute cmd:git submodule status,
      execute cmd:gh pr view, execute cmd:gh pr list, execute cmd:gh pr diff, execute cmd:gh pr checks,
      execute cmd:gh pr status, execute cmd:gh issue view, execute cmd:gh issue list, execute cmd:gh issue status,
      execute cmd:gh run view, execute cmd:gh run list, execute cmd:gh run watch, execute cmd:gh workflow view,
      execute cmd:gh workflow list, execute cmd:gh release view, execute cmd:gh release list,
      execute cmd:gh repo view, execute cmd:gh repo list, execute cmd:gh label list, execute cmd:gh search,
      execute cmd:gh auth status, execute cmd:gh api --method GET,
      execute cmd:npm view, execute cmd:npm info, execute cmd:npm ls, execute cmd:npm list, execute cmd:npm why,
      execute cmd:npm outdated, execute cmd:npm root, execute cmd:pnpm list, execute cmd:pnpm ls,
      execute cmd:pnpm why, execute cmd:pip list, execute cmd:pip show, execute cmd:pip freeze, execute cmd:pip3 list,
      execute cmd:pip3 show, execute cmd:go version, execute cmd:go env, execute cmd:go doc, execute cmd:docker ps,
      execute cmd:docker images, execute cmd:docker logs, execute cmd:rustup toolchain list,
      execute cmd:tar, execute cmd:unzip, execute cmd:hostname, execute cmd:sw_vers, execute cmd:free,
      execute cmd:netstat, execute cmd:git diff-index, execute cmd:git diff-files, execute cmd:npm pkg get,
      execute cmd:tmux ls, execute cmd:tmux list-*,
      execute cmd:git --version, execute cmd:gh --version, execute cmd:node --version, execute cmd:npm --version,
      execute cmd:pnpm --version, execute cmd:yarn --version, execute cmd:bun --version, execute cmd:deno --version,
      execute cmd:tsc --version, execute cmd:python --version, execute cmd:python3 --version,
      execute cmd:pip --version, execute cmd:pip3 --version, execute cmd:uv --version, execute cmd:cargo --version,
      execute cmd:rustc --version, execute cmd:java --version, execute cmd:ruby --version, execute cmd:php --version,
      execute cmd:docker --version, execute cmd:make --version, execute cmd:gcc --version,
      write env:CI, write env:TZ, write env:LANG, write env:LC_*, write env:NO_COLOR, write env:FORCE_COLOR,
      write env:TERM, write env:COLUMNS, write env:PAGER, write env:GIT_PAGER]
`
