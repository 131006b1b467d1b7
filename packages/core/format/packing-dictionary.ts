// Part of the format of packed links, version 1: it never changes, whatever becomes of the default policy.
const WORDS = `
read,write,execute,admin,/**,PATH,LD_*,DYLD_*,BASH*,ENV,SHELLOPTS,PS4,PROMPT_COMMAND,IFS,CDPATH,GLOBIGNORE,ZDOTDIR,
HOME,XDG_*,NODE_OPTIONS,PYTHONSTARTUP,PERL5OPT,RUBYOPT,JAVA_TOOL_OPTIONS,GIT_CONFIG*,GIT_DIR,GIT_WORK_TREE,
GIT_EXEC_PATH,GIT_TEMPLATE_DIR,RIPGREP_CONFIG_PATH,GREP_OPTIONS,TAR_OPTIONS,CURL_HOME,WGETRC,LESSOPEN,LESSCLOSE,
*_PROXY,*_proxy,npm_config_*,NPM_CONFIG_*,CAPCHAIN_*,CLAUDE_*,*LD_*LIBRARY_PATH,XDG_CACHE_HOME,LANG,LC_*,NO_COLOR,
FORCE_COLOR,TERM,COLUMNS,PAGER,GIT_PAGER,NODE_ENV,DEBUG,RUST_BACKTRACE,swarm_create,agent_spawn,task_orchestrate,
memory_admin,security_scan,cve_check,neural_train,file_read,file_write,bash_execute,/**/.env,/**/id_rsa,/**/id_ecdsa,
/**/id_ed25519,/.aws/**,/.azure/**,/.config/gcloud/**,/.kube/config,/.kube/config/**,/.docker/config.json,/.gnupg/**,
/.netrc,/.git-credentials,/.config/gh/hosts.yml,/.npmrc,/.pypirc,/.claude/.credentials.json,/.codex/auth.json,
/.gemini/oauth_creds.json,/Library/Keychains/**,/.local/share/keyrings/**,/**/.env.*,/**/.env*.example,
/**/.env*.sample,/**/.env*.template,/**/.env.dist,/**/.env.defaults,/**/.env.schema,/.ssh/**,/.ssh,/.ssh/*.pub,
/.ssh/known_hosts,/.ssh/config,security find-g*,security find-in*,security dump-k*,security export,security -i,
secret-tool lookup,secret-tool search,git credential fill,git credential-* get,git-credential-* get,/proc/**/environ,
https://*,general-purpose,fork,tester,coder,reviewer,Explore,Plan,claude-code-guide,pwd,echo,printf,cat,head,tail,
grep,egrep,find,sed,awk,sort,uniq,cut,diff,cmp,comm,tree,stat,file,which,basename,dirname,realpath,date,sleep,seq,
column,git status,git diff,git log,git show,git blame,git grep,git ls-files,git rev-parse,git rev-list,
git merge-base,git describe,git shortlog,git branch --show-current,git branch --list,git branch -a,npm test,
npm run test*,pnpm test*,pnpm run test*,yarn test*,yarn run test*,bun test,bun run test*,deno test,node --test,
vitest,npx vitest,jest,npx jest,npx mocha,npx playwright test,pytest,python -m pytest,python3 -m pytest,
python -m unittest,python3 -m unittest,uv run pytest,poetry run pytest,tox,go test,cargo test,cargo nextest,mvn test,
./mvnw test,gradle test,./gradlew test,dotnet test,rspec,bundle exec rspec,phpunit,mix test,swift test,ctest,
make test,make check,gh pr comment,gh pr review,gh pr view,gh pr diff,gh pr checks,gh pr list,mcp__claude-flow__*,
*__terminal_*,*_spawn,*__config_*,TaskStop,KillShell,/tmp/**,/var/folders/**,*://localhost:*,*://127.0.0.1:*,
WebSearch,/.claude/plans/**,claude,claude-code,codex,gemini,gemini-cli,cursor-agent,copilot,opencode,aider,
git push --force,git push --force-with-lease,git push --delete,gh pr merge,npm publish,twine upload,cargo publish,
gem push,nuget push,docker push,mvn deploy,gradle publish,helm push,mix hex.publish,dart pub publish,pod trunk push,
gh release create,RemoteAgent,RemoteTrigger,mcp__*delete_branch,mcp__*merge_pull_request,mcp__*merge_merge_request,
mcp__*accept_merge_request,mcp__*auto_merge`

/** Words that rules often hold, each as CBOR text, for DEFLATE to refer back to. */
export const packingDictionary = (): Uint8Array =>
  Uint8Array.from(
    WORDS.replaceAll('\n', '')
      .split(',')
      .flatMap((word) => [
        ...(word.length < 24 ? [0x60 + word.length] : [0x78, word.length]),
        ...Array.from(word, (character) => character.charCodeAt(0)),
      ]),
  )
