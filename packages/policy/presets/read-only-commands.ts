/** Commands that only read, for every sub-agent. */
export const READ_ONLY_COMMANDS = `\
roles:
  readonly:
    match: [] # the preset "roles" says which types get it
    allow: [
      # What these write or run through a flag, as in "sed -i" or "find -exec", needs a rule of its own.
      execute cmd:cd, execute cmd:pwd, execute cmd:echo, execute cmd:printf, execute cmd:ls, execute cmd:cat,
      execute cmd:head, execute cmd:tail, execute cmd:wc, execute cmd:grep, execute cmd:egrep, execute cmd:rg,
      execute cmd:find, execute cmd:sed, execute cmd:awk, execute cmd:sort, execute cmd:uniq, execute cmd:cut,
      execute cmd:tr, execute cmd:nl, execute cmd:jq, execute cmd:diff, execute cmd:cmp, execute cmd:comm,
      execute cmd:tree, execute cmd:stat, execute cmd:file, execute cmd:du, execute cmd:which, execute cmd:basename,
      execute cmd:dirname, execute cmd:realpath, execute cmd:date, execute cmd:sleep, execute cmd:seq,
      execute cmd:column, execute cmd:git status, execute cmd:git diff, execute cmd:git log, execute cmd:git show,
      execute cmd:git blame, execute cmd:git grep, execute cmd:git ls-files, execute cmd:git rev-parse,
      execute cmd:git rev-list, execute cmd:git merge-base, execute cmd:git describe, execute cmd:git shortlog,
      execute cmd:git branch --show-current, execute cmd:git branch --list, execute cmd:git branch -a,
      write env:CI, write env:TZ, write env:LANG, write env:LC_*, write env:NO_COLOR, write env:FORCE_COLOR,
      write env:TERM, write env:COLUMNS, write env:PAGER, write env:GIT_PAGER]
`
