/** The common test runners, for testers. */
export const TEST_COMMANDS = `\
roles:
  tester:
    match: [] # the preset "roles" says which types get it
    allow: [execute cmd:npm test, execute cmd:npm run test*, execute cmd:pnpm test*, execute cmd:pnpm run test*,
      execute cmd:yarn test*, execute cmd:yarn run test*, execute cmd:bun test, execute cmd:bun run test*,
      execute cmd:deno test, execute cmd:node --test, execute cmd:vitest, execute cmd:npx vitest, execute cmd:jest,
      execute cmd:npx jest, execute cmd:npx mocha, execute cmd:npx playwright test, execute cmd:pytest,
      execute cmd:python -m pytest, execute cmd:python3 -m pytest, execute cmd:python -m unittest,
      execute cmd:python3 -m unittest, execute cmd:uv run pytest, execute cmd:poetry run pytest, execute cmd:tox,
      execute cmd:go test, execute cmd:cargo test, execute cmd:cargo nextest, execute cmd:mvn test,
      execute cmd:./mvnw test, execute cmd:gradle test, execute cmd:./gradlew test, execute cmd:dotnet test,
      execute cmd:rspec, execute cmd:bundle exec rspec, execute cmd:phpunit, execute cmd:mix test,
      execute cmd:swift test, execute cmd:ctest, execute cmd:make test, execute cmd:make check,
      execute cmd:npm t, execute cmd:pnpm vitest, execute cmd:pnpm jest, execute cmd:pnpm exec vitest,
      execute cmd:pnpm exec jest, execute cmd:pnpm exec playwright test, execute cmd:yarn vitest,
      execute cmd:yarn jest, execute cmd:bunx vitest, execute cmd:./node_modules/.bin/vitest,
      execute cmd:./node_modules/.bin/jest, execute cmd:uv run python -m pytest, execute cmd:.venv/bin/pytest,
      execute cmd:.venv/bin/python -m pytest, execute cmd:vendor/bin/phpunit, execute cmd:./gradlew :*:test,
      execute cmd:flutter test, execute cmd:dart test,
      write env:NODE_ENV, write env:DEBUG, write env:RUST_BACKTRACE]
`
