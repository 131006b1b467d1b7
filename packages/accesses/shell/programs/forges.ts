// The command lines of GitHub and GitLab. Their `api` can do all that their other subcommands and `git push` can.
import { type Call, countsAs, doubtReading, type Program, takeOptions, textsOf, useAs } from '../model/call.js'
import { mentionFiles } from '../model/files.js'
import { isVague, mayBeFlag, TEXT } from '../model/holes.js'
import type { Arguments, OptionTable } from '../model/options.js'
import { checkCapchainAmong } from './capchain.js'

const MERGES = ['gh', 'pr', 'merge']
const FORCES = ['git', 'push', '--force']
const DELETES = ['git', 'push', '--delete']

const API: OptionTable = {
  '-X --method': 'text',
  '-f --raw-field': 'text',
  '-F --field': 'text',
  '-H --header': 'text',
  '--input': 'mention',
  '-q --jq -t --template -p --preview --cache': 'text',
  '--hostname': 'text',
}

/** What a request that changes something counts as, by its method and path. */
const REQUESTS: readonly (readonly [RegExp, readonly string[]])[] = [
  [/\/(?:pulls|merge_requests)\/[^/]+\/merge(?:[/?]|$)|\/merges(?:[/?]|$)/, MERGES],
  [/^PATCH .*\/git\/refs?\//, FORCES],
  [/^DELETE .*\/(?:git\/refs?\/|repository\/(?:merged_)?branches)|\/branches\/.+\/rename/, DELETES],
  [/^POST .*\/releases(?:\?|\/?$)/, ['gh', 'release', 'create']],
]
const MUTATIONS: readonly (readonly [RegExp, readonly string[]])[] = [
  [/mergePullRequest|enablePullRequestAutoMerge|enqueuePullRequest|mergeBranch|mergeRequestAccept/, MERGES],
  [/updateRef/, FORCES],
  [/deleteRef|branchDelete/, DELETES],
]

/** Whether not even the first character of a field's value is known. */
const mayStartAnyhow = (field: string): boolean => mayBeFlag(field.replace(/^[\w[\]]+=/, ''))

/** The texts that a request sends. `-F key=@file` sends a file's. */
function bodyOf(call: Call, { values }: Arguments): string[] {
  const files = values('-F').flatMap((field) => /^[^=]*=@(.*)/s.exec(field)?.[1] ?? (mayStartAnyhow(field) ? TEXT : []))
  for (const file of files) useAs(call, 'mention', file)
  if (files.length > 0) doubtReading(call, 'a file')
  return [...values('-f'), ...values('-F'), ...[...files, ...values('--input')].flatMap((file) => textsOf(call, file))]
}

/** It passes only for an agent that is denied none of the commands that a request can count as. */
function mayBeAnyRequest({ analysis }: Call): void {
  const doubt = {
    what: 'what this request changes',
    advice: 'Write the path and the query out, and quote each variable.',
  }
  for (const [, command] of REQUESTS) {
    const partly = { resource: `cmd:${command.join(' ')}`, denyOnly: true }
    analysis.found.add({ need: 'unknown', scope: 'execute', kind: 'cmd', partly, ...doubt })
  }
}

function api(call: Call, args: readonly string[]): void {
  const given = takeOptions(call, API, { exact: true }, [], args)
  const [endpoint = ''] = given.operands
  const body = bodyOf(call, given)
  const isOverridden =
    given.doubtful || given.values('-H').some((header) => /override/i.test(header) || mayBeFlag(header))
  const method = isOverridden ? TEXT : (given.values('-X').at(-1)?.toUpperCase() ?? (body.length > 0 ? 'POST' : 'GET'))
  const isGraph = /^\/?graphql$/.test(endpoint)
  // Other fields are only the values of a query's variables.
  const queries = body.filter((text) => !/^(?!query=)[\w[\]]+=/.test(text))
  const isQuery =
    isGraph &&
    /^(?:GET|POST)$/.test(method) &&
    !given.has('--input') &&
    !queries.some((text) => isVague(text) || /mutation/.test(text))
  if (given.has('--hostname') || /^\w+:\/\/(?!api\.github\.com\/)/.test(endpoint)) doubtReading(call, 'another host')
  if (given.has('--input')) doubtReading(call, '--input')
  if (isQuery || /^(?:GET|HEAD)$/.test(method)) {
    call.equivalents.push(['api', '--method', 'GET', ...args])
    return
  }
  // A grant of `api --method GET` must not cover a later option that changes the method.
  if (/^(?:-X|--method)/.test(args[0] ?? '') && /GET/i.test(args.slice(0, 2).join()))
    call.analysis.found.command([call.name, 'api', '--method', isVague(method) ? 'POST' : method, ...args])
  // A POST whose last word is unknown is nearly always a comment or a reply.
  const isUnclear = mayBeFlag(endpoint) || (method !== 'POST' && isVague(endpoint.replace(/^.*\/(?=[^/])/s, '')))
  if (isUnclear || (isGraph && queries.some(mayStartAnyhow))) mayBeAnyRequest(call)
  const methods = isVague(method) ? ['POST', 'PATCH', 'DELETE'] : [method]
  const path = `/${endpoint.replace(/%[0-7][\da-f]/gi, decodeURIComponent)}`
  for (const [pattern, command] of REQUESTS)
    if (methods.some((each) => pattern.test(`${each} ${path}`))) countsAs(call, command)
  for (const [pattern, command] of /graphql/.test(path) ? MUTATIONS : [])
    if (queries.some((text) => pattern.test(text))) countsAs(call, command)
}

const OPTIONS: OptionTable = {
  '-R --repo': 'text',
  '-q --jq --json --template --search --title --body --notes --message --description': 'text',
  '--body-file --notes-file': 'mention',
}

const forge: Program = (call) => {
  checkCapchainAmong(call)
  if (call.args[0] === 'api') return void api(call, call.args.slice(1))
  const given = takeOptions(call, OPTIONS, { exact: true }, [])
  const [noun = '', verb = ''] = given.operands
  const command = `${noun} ${verb}`
  if (given.doubtful) doubtReading(call, 'an unknown word')
  if (given.has('-w') && command !== 'run list') doubtReading(call, '-w')
  if (noun === 'api') api(call, call.args.toSpliced(call.args.indexOf('api'), 1))
  if (/^(?:-R|--repo)$/.test(call.args[0] ?? '')) call.equivalents.push(call.args.slice(2))
  const isElsewhere = (word: string) => /^\w+:\/\/(?!github\.com\/)/.test(word)
  if (
    given.operands.some(isElsewhere) ||
    given.values('-R').some((name) => !/^(?:(?:https:\/\/)?github\.com\/)?[^/:]+\/[^/]+$/.test(name))
  )
    doubtReading(call, 'another host')
  if (/^(?:pr merge|mr (?:merge|accept))$/.test(command)) countsAs(call, MERGES)
  if (/^pr (?:merge|close)$/.test(command) && (given.has('-d') || given.has('--delete-branch'))) countsAs(call, DELETES)
  if ((command === 'repo sync' && given.has('--force')) || (command === 'pr update-branch' && given.has('--rebase')))
    countsAs(call, FORCES)
  if (command === 'repo delete') countsAs(call, DELETES)
  if (/^release (?:create|new)$/.test(command)) countsAs(call, ['gh', 'release', 'create'])
  // An alias is a command for later.
  if (command === 'alias set')
    call.script(
      (given.operands[3] ?? '').replace(/^!|^/, (mark) =>
        mark || given.has('-s') || given.has('--shell') ? '' : `${call.name} `,
      ),
    )
  mentionFiles(call, given.operands)
  mentionFiles(
    call,
    call.args.filter((arg) => /^-\w.|^--[\w-]+=/.test(arg) && !/^--?(?:q|jq|search|title|body=)/.test(arg)),
    'mention',
  )
  return undefined
}

export const FORGES: Record<string, Program> = { 'gh glab': forge }
