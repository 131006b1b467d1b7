// The many commands that publish a package, each counted as the best known one of its registry.
import { type Call, countsAs } from '../model/call.js'
import { entryFor } from '../model/table.js'

/** For each program: what its arguments hold when it publishes, and the command that it then counts as. */
const PUBLISHERS: Record<string, readonly [RegExp, string]> = {
  // npm takes any start of a command's name.
  npm: [/^(?:-\S+ (?:[^-]\S* )?)*(?:pub?|publ|publis?|publish|unp[a-z]*) /, 'npm publish'],
  'pnpm yarn bun': [
    /^(?:-\S+ (?:[^-]\S* )?|npm |recursive |workspace \S+ |workspaces foreach )*(?:un)?publish /,
    'npm publish',
  ],
  'lerna changeset changesets rush jsr deno vsce ovsx': [/(?:^| )publish /, 'npm publish'],
  'semantic-release release-it np': [/^(?!.*(?:--dry-run|--help|--version) )/, 'npm publish'],
  nx: [/^release (?!version|changelog|plan|.*--dry-run )/, 'npm publish'],
  'uv poetry hatch flit pdm rye maturin': [/^(?:-\S+ (?:[^-]\S* )?)*(?:publish|upload) /, 'twine upload'],
  cargo: [/^(?:\+\S+ )?(?:release (?=.*(?:-x|--execute) )|(?:workspaces|ws) publish )/, 'cargo publish'],
  'rake bundle': [/(?:^| )release /, 'gem push'],
  dotnet: [/^nuget push /, 'nuget push'],
  'docker podman buildah nerdctl docker-compose': [
    /^(?:-\S+ (?:[^-]\S* )?)*(?:image |manifest |compose (?:-\S+ \S+ )*)?push |build.* (?:--push(?:=true)? |\S*(?:type=registry|push=true))/,
    'docker push',
  ],
  'mvn mvnw mvnd': [/(?:^| )(?:deploy|\S+:deploy(?:-file)?|release:perform) /, 'mvn deploy'],
  'gradle gradlew': [/(?:^|[ :])publish(?!\w*MavenLocal)\w* /, 'gradle publish'],
  flutter: [/^(?:packages )?pub publish /, 'dart pub publish'],
  goreleaser: [/^(?!.*--snapshot )(?:release |-|$)/, 'gh release create'],
}

export function denyPublishing(call: Call): void {
  const [pattern, command = ''] = entryFor(PUBLISHERS, call.name) ?? []
  if (!pattern) return
  const words = call.args.slice(0, 32).map((word) => `${word.slice(0, 200).replace(/\s/g, '_')} `)
  // A deny may make an exception for a dry run.
  if (pattern.test(words.join('')))
    countsAs(call, [...command.split(' '), ...call.args.filter((arg) => arg === '--dry-run')])
}
