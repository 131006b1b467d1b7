// Shell lines under the default policy's roles, and under denies that people often add. The answers are model-labelled.
import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import os from 'node:os'
import path from 'node:path'
import { afterAll, describe, expect, test } from 'vitest'
import { decide } from '../packages/guard/decide/decide.js'
import { initWorkspace } from '../packages/guard/lifecycle/init.js'

const base = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'capchain-roles-')))
afterAll(() => fs.rmSync(base, { recursive: true }))

const FILES = '.env api/.env api/a.js deep/er/.env README.md docs/a.md src/a.ts values.yaml mvnw tools/ls'.split(' ')

/** A repository on the branch `main`. `role` is one of the default policy's, or the rules of a role of its own. */
function agent(role, SHELL = '/bin/zsh') {
  const folder = fs.mkdtempSync(`${base}/`)
  const [root, home] = [`${folder}/shop`, `${folder}/home`]
  for (const file of [...FILES, '../home/notes']) {
    fs.mkdirSync(path.dirname(`${root}/${file}`), { recursive: true })
    fs.writeFileSync(`${root}/${file}`, 'sample\n')
  }
  execFileSync('git', ['init', '-qb', 'main', root])
  const policy = role.allow && JSON.stringify({ version: 1, main: 'lead', roles: { lead: role } })
  const { workspace } = initWorkspace({ workspace: root, home, stateHome: `${folder}/state`, policy })
  const file = `${root}/.capchain/policy.yaml`
  if (!policy) fs.writeFileSync(file, `${fs.readFileSync(file, 'utf8').replace(/^main:.*/m, '')}\nmain: ${role}\n`)
  const env = { PATH: `${folder}/bin:/usr/bin:/bin`, SHELL }
  const call = (tool, input) => decide(workspace, { caller: { host: { session: 's' } }, tool, input, cwd: root, env })
  return { folder, call, ask: (command) => call('Bash', { command: command.replaceAll('ROOT', root) }) }
}

/** Each line of the table is a command; ⏎ is a line break inside one. `refused` is any code of a proper refusal. */
function answers({ ask }, code, table) {
  test.each(table.trim().split(/\n\s*/))(`${code}: %s`, async (line) => {
    const decision = await ask(line.replaceAll('⏎', '\n').replaceAll('$\\{', '${'))
    const codes = code === 'refused' ? ['not_granted', 'denied_by_rule', 'cannot_tell'] : [code]
    expect(codes, decision.reason).toContain(decision.code)
  })
}

describe('an explorer', () => {
  const explorer = agent('explorer')
  answers(
    explorer,
    'allowed',
    String.raw`
    git branch; git branch -vv; git branch -r --contains HEAD; git branch --show-current; git branch -a 'fix/*'
    git tag; git tag -l 'v1*' --sort=-v:refname; git tag --contains HEAD; git tag -n5
    git remote; git remote -v; git remote get-url origin; git ls-remote --tags origin
    git stash list; git stash show -p; git reflog -5; git worktree list --porcelain; git symbolic-ref --short HEAD
    git config user.name; git config --get remote.origin.url; git config --global --list
    git log --oneline --graph -n5 --date=short --pretty=format:%h --stat=80 -M50% -U3; git status -sb -uno --porcelain=v2
    git -C src --no-pager diff --cached --name-status; git cat-file -p HEAD; git ls-tree -r --name-only HEAD
    gh pr view 12 --json title -q .title; gh -R a/b issue list -L5 --state=all; gh run view 1 --log-failed
    gh api repos/a/b/pulls --paginate --jq '.[].title'; gh api -X GET search/issues -f q=x
    gh api graphql -f query='query($n: Int!) { viewer { login } }' -F n=1
    node --version; node -v; python3 -V; go version; npm ls --depth=0; npm view @a/b version --json; git version
    /bin/cat README.md; /usr/bin/git status; xxd -l 16 README.md; od -c README.md; ps aux; tmux list-windows -a
    git diff --word-diff=color; tar -tzf a.tgz; unzip -l a.zip; lsof -nP -iTCP:80 -sTCP:LISTEN; gh run list -w ci
    curl -fsSL https://example.com | head; curl -sI https://example.com
    find . -type f | wc -l; ls -laR; tree -a; rg --files -uu; du -a; ls -l .env .env* api/.env; find . -name .env
    grep -n x src docs/*; grep -n x api --include='*.js'; grep x deep; grep -d skip x *; ls | grep -A3 x
    grep -rn x . --exclude=.env; find src -type f | xargs grep -n x; find api -name '*.js' | xargs grep x
    for f in src/*.ts; do printf '%-9s %d\n' "$f" "$(wc -l < "$f")"; done; a=(README.md docs/a.md); cat $a "$\{a[@]}"
  `,
  )
  answers(
    explorer,
    'refused',
    `
    git branch new
    git branch -v new
    git branch -D main
    git branch --list --no-list new
    git branch -a --set-upstream-to=x
    git branch --contains --list -d x
    git branch "$X"
    git tag v1
    git tag --list --no-list v1
    git tag -l -d v1
    git remote -v add a b
    git remote prune origin
    git ls-remote https://example.com/x
    git ls-remote --upload-pack=./mvnw .
    git stash
    git stash list --output=x
    git reflog expire --all
    git symbolic-ref HEAD refs/heads/x
    git config user.name x
    git config --unset user.name
    git config -e
    git -c core.pager=./mvnw branch
    echo HEAD:.env | git cat-file --batch
    git cat-file -p HEAD:.env
    gh pr view 1 --web
    gh pr checkout 1
    gh auth status --show-token
    gh api repos/a/b/issues -f title=x
    gh api repos/a/b -XDELETE
    gh api --method GET repos/a/b --method DELETE
    gh api -X GET a -F q=@.env
    gh api a -H 'X-HTTP-Method-Override: DELETE'
    gh api a --input README.md
    gh api graphql -f query='mutation { a }'
    gh api graphql -f query="$Q"
    gh api https://example.com/a
    node --version --require ./mvnw
    java --version -javaagent:a.jar
    go env -w A=b
    go env "$X"
    npm ls --logs-dir=src
    npm view git+https://example.com/a.git
    tmux ls -F '#(./mvnw)'
    tools/ls
    ROOT/tools/ls
    xxd README.md out
    yq -i .a values.yaml
    yq -s .a values.yaml
    curl -o out https://example.com
    curl -d a https://example.com
    curl -H 'X-HTTP-Method-Override: DELETE' https://example.com
    strings @README.md
    zcat -r api
    tar xf a.tar -C src
    tar tf host:a.tar
    unzip a.zip -d src
    hostname other
    gh pr view $X
  `,
  )
  answers(
    explorer,
    'denied_by_rule',
    String.raw`
    grep -n x api
    grep -n x *
    grep -3 x deep
    echo | grep -2 x
    grep x deep --include='deep/er/*'
    grep --depth=3 x deep
    grep -r x deep --include='*.ts' -g .env
    grep -r x deep --include='*.ts' -O env
    grep -r x deep --include=er/
    grep -r x deep --exclude=.env --exclude='!.env'
    grep -r x deep --exclude='.[[:alpha:]]nv'
    grep -r x deep --exclude=.env --all
    grep --match .env
    grep -X x .env
    grep --group-separator x .env
    find api -type d | xargs grep x
    find . -type f | xargs cat
    a=(README.md .env); cat $a
    a=(.env README.md); cat $\{a[1]}
    f=README.md; echo | f=.env; cat $f
    grep {,.env}
  `,
  )
  answers(
    explorer,
    'cannot_tell',
    `
    sort --new-option README.md
    git log --new-option
    rg -Y x src
    timeout --new-option 5 ls
    echo .env | grep --from=- x
    f=a/b; cat $f:h
    printf %d "$(cat README.md)"
    functions[ls]=x; ls
    x='a[$(id)]'; [[ -t $x ]]
    x='a[$(id)]'; read -t "$x" y
    cat *(e.ls.)
  `,
  )
  answers(explorer, 'not_granted', 'path=$PWD/tools; ls\n for path in tools; do ls; done')
  answers(agent('explorer', '/bin/bash'), 'allowed', 'path=$PWD/tools; ls; a=(README.md .env); cat $a')
  answers(agent('explorer', '/bin/bash'), 'denied_by_rule', `zsh -c 'a=(README.md .env); cat $a'`)
  answers(agent('explorer', '/usr/bin/fish'), 'denied_by_rule', 'a=(README.md .env); cat $a')

  test('Glob shows the name of a secret, and Grep does not read it', async () => {
    expect((await explorer.call('Glob', { pattern: '**/*' })).code).toBe('allowed')
    expect((await explorer.call('Grep', { pattern: 'x' })).code).toBe('denied_by_rule')
  })

  test.each([
    ['#!/usr/bin/python3\n', 'allowed'],
    ['\x7fELF', 'denied_by_rule'],
  ])('`yq .env FILE` reads .env only if yq is the one in Go (%#)', async (program, code) => {
    const { folder, ask } = agent('explorer')
    fs.mkdirSync(`${folder}/bin`)
    fs.writeFileSync(`${folder}/bin/yq`, program)
    expect((await ask('yq .env values.yaml')).code).toBe(code)
  })
})

describe('a tester', () => {
  const tester = agent('tester')
  answers(
    tester,
    'allowed',
    `
    pnpm --filter web test; pnpm -r test; pnpm --filter=web run test:unit -- --bail; pnpm -C src exec vitest run
    cargo +nightly test; npm -w web test; npm --prefix src test; yarn workspace web test; bun --filter web test; ROOT/mvnw test
  `,
  )
  answers(
    tester,
    'refused',
    `
    pnpm --filter test install
    pnpm --filter web exec rm a
    npm --script-shell=./mvnw test
    npm test --node-options=--require=./mvnw
    yarn workspace test add a
  `,
  )
})

describe('a coder', () => {
  const coder = agent('coder')
  answers(
    coder,
    'allowed',
    `
    git push; git push -u origin HEAD; git push origin a:b; git push --tags; git push -u origin "$(git branch --show-current)"
    git stash; git stash pop; git checkout other; git pull --rebase; sort --new-option README.md
    gh pr create --title "$T" --body "$B"; gh pr close 1; gh api repos/a/b/pulls/1/merge; gh api repos/a/b/issues -f title=x
    gh run view $(./pick) --log; gh api "repos/$R/issues/$N/comments" -F body="$B"; git tag --sign v1
    npm run publish-docs; pnpm add publish; docker build -t a .; docker run --rm a ls; ./gradlew publishToMavenLocal
    mise exec -- go test ./...; cargo test -- claude; brew install codex
  `,
  )
  answers(
    coder,
    'denied_by_rule',
    `
    git push origin +HEAD:main
    git push --mirror
    git push origin :old
    git push -d origin old
    git push --prune origin
    git push --force-w origin
    git send-pack --force host:a main
    git -c remote.origin.push=+HEAD:main push
    git config remote.origin.mirror true
    gh -R a/b pr merge 1
    gh pr close 1 -d
    gh repo sync a/b --force
    gh api -X PUT repos/a/b/pulls/1/merge
    gh api --method=delete /repos/a/b/git/refs/heads/old
    gh api -XPATCH repos/a/b/git/refs/heads/main -F force=true
    gh api graphql -f query='mutation { mergePullRequest(input: {}) { a } }'
    gh alias set m 'pr merge'
    glab mr merge 1
    npm pub
    pnpm -r publish
    pnpm --filter web publish
    yarn workspace web npm publish
    bun publish
    npx changeset publish
    npx semantic-release
    uv publish
    python -m twine upload a
    python3 -m poetry publish
    dotnet nuget push a
    docker buildx build --push .
    podman push a
    ./mvnw clean deploy
    ./gradlew :lib:publish
  `,
  )
})

describe('a request to GitHub whose path is unknown', () => {
  const requests = 'gh api "$URL" --jq .a\n gh api -X PUT "repos/a/b/$X"\n gh api graphql -f query="$Q"'
  answers(agent('main'), 'allowed', requests)
  answers(agent('coder'), 'cannot_tell', requests)
  answers(agent('explorer'), 'refused', requests)
})

describe('an agent with denies on commands', () => {
  const deny = ['terraform destroy', 'git push origin main', 'git commit --no-verify', 'git commit -n']
  const lead = agent({
    allow: ['read,write file:**', 'execute cmd:*', 'write env:*'],
    deny: deny.map((each) => `execute cmd:${each}`),
  })
  answers(
    lead,
    'denied_by_rule',
    `
    mise exec -- terraform destroy
    mise x terraform@1 -- env A=1 terraform destroy
    mise exec -c 'terraform destroy'
    asdf exec terraform destroy
    asdf exec terraform destroy -- a
    nix run nixpkgs#terraform -- destroy
    direnv exec . terraform destroy
    nix-shell -p terraform --run 'terraform destroy'
    nix develop -c sh -c 'terraform destroy'
    aws-vault exec prod -- terraform destroy
    op run --env-file=a -- terraform destroy
    systemd-run --user -p A=b terraform destroy
    docker compose exec app terraform destroy
    ssh host 'cd infra && terraform destroy'
    unheard-of --profile a -- terraform destroy
    yarn workspaces foreach -A exec terraform destroy
    npm exec -- 'terraform destroy'
    npm explore a -- terraform destroy
    git push origin HEAD:main
    git push origin other:refs/heads/main
    git push origin other main
    git push origin :main
    git push
    git push -u origin HEAD
    git checkout -b other; git push
    git switch -c other && git switch main && git push
  `,
  )
  answers(
    lead,
    'allowed',
    `
    mise exec -- terraform plan; mise install terraform; docker logs terraform
    git push origin main-menu; git push origin main:other; git push fork main; git push --tags
    git checkout -b other && git commit -am x && git push -u origin HEAD
    git commit -m "$(cat README.md)"; git commit -am "$A" --author "$B"
  `,
  )
  answers(lead, 'cannot_tell', `git push --all\n git push origin 'refs/heads/*:refs/heads/*'`)
  answers(lead, 'cannot_tell', 'git commit -m $(cat README.md)\n git commit -C -m "$A"\n git commit -m a "$A"')
})

describe('an agent that may write only src', () => {
  const lead = agent({ allow: ['read file:**', 'write file:src/**', 'execute cmd:*'], deny: ['read file:docs/**'] })
  answers(
    lead,
    'not_granted',
    `
    git stash
    cd src && git stash pop
    git reset --hard
    git checkout other
    git checkout -f
    git checkout -b new origin/main
    git switch other
    git merge other
    git pull
    git rebase main
    git cherry-pick a
    git revert a
    git am a
    git bisect good
    git read-tree -mu HEAD
    git submodule update
    false && mkdir -p src/new⏎cd src/new⏎touch a
    mkdir -p src/new⏎rm -r src/new⏎cd src/new⏎touch a
    touch src/new⏎mkdir -p src/new⏎cd src/new⏎touch a
    mkdir -p src/a.ts/new⏎cd src/a.ts/new⏎touch a
  `,
  )
  answers(
    lead,
    'allowed',
    `
    git stash list; git stash push -- src; git reset HEAD~1; git restore src/a.ts; git checkout HEAD -- src; git fetch
    git checkout -b new; git switch -c new; git checkout src/a.ts
    mkdir -p src/new/a⏎cd src/new/a⏎touch a
    rm -rf src/new; mkdir -p src/new; cd src/new; touch a
    ls -a; find . -name '*.ts'; du -sh .
  `,
  )
  answers(lead, 'denied_by_rule', 'find . -type f\n tree\n ls docs/a.md\n rg --files\n du -a')
})

test('git may not take back a change to a file that the agent may not write', async () => {
  const { folder, ask } = agent({ allow: ['read,write file:**', 'execute cmd:*'], deny: ['write file:docs/**'] })
  const lines = ['git stash', 'git reset --hard', 'git checkout -- .', 'git restore .', 'git switch -f main']
  const codes = async () => [...new Set(await Promise.all(lines.map(async (line) => (await ask(line)).code)))]
  execFileSync('git', ['add', 'docs', 'src', 'README.md'], { cwd: `${folder}/shop` })
  fs.appendFileSync(`${folder}/shop/src/a.ts`, 'more')
  expect(await codes()).toEqual(['allowed'])
  fs.appendFileSync(`${folder}/shop/docs/a.md`, 'more')
  expect(await codes()).toEqual(['denied_by_rule'])
  expect((await ask('cd src && git restore .')).code).toBe('allowed')
})

describe('an agent with a script of the project', () => {
  const lead = agent({ allow: ['read file:**', 'execute cmd:./mvnw', 'execute cmd:./tools/ls', 'execute cmd:cd'] })
  answers(lead, 'allowed', 'ROOT/mvnw -q verify; tools/ls; cd src; ROOT/mvnw')
  answers(lead, 'not_granted', 'mvnw\n ROOT/src/mvnw\n /tmp/mvnw')
})
