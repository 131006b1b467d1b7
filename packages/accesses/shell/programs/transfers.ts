// Fetching is reading a URL, and sending anything is writing it.
import path from 'node:path'
import type { Scope } from '../../../core/rules/rule.js'
import { urlNeeds } from '../../url.js'
import { type Call, type Program, takeOptions, useAs } from '../model/call.js'
import { isVague, knownStart, NUMBER, TEXT } from '../model/holes.js'
import type { Arguments, OptionTable } from '../model/options.js'

const CURL: OptionTable = {
  '--url': 'text',
  '-X --request': 'text',
  '-d --data --data-ascii --data-binary --data-urlencode --json': 'text',
  '--data-raw --form-string': 'text',
  '-F --form': 'text',
  '-T --upload-file': 'text',
  '-G --get': 'flag',
  '-g --globoff': 'flag',
  '-O --remote-name --remote-name-all': 'flag',
  '-J --remote-header-name': 'flag',
  '--head --proxytunnel --cert-status --netrc --trace-time': 'flag',
  '-o --output': 'text',
  '--output-dir': 'text',
  '-w --write-out': 'text',
  '-H --header --proxy-header --url-query --variable': 'text',
  '-b --cookie': 'text',
  '-x --proxy --preproxy --socks4 --socks4a --socks5 --socks5-hostname --doh-url': 'text',
  '--resolve --connect-to --unix-socket --abstract-unix-socket --request-target --dns-servers --expand-url --proto-default -Q --quote':
    'text',
  '-K --config': 'read',
  '-E --cert --key --cacert --capath --netrc-file --etag-compare': 'mention',
  '-D --dump-header -c --cookie-jar --trace --trace-ascii --stderr --libcurl --etag-save --hsts --alt-svc': 'write',
  '-A --user-agent -e --referer -u --user -U --proxy-user -m --max-time --connect-timeout -r --range -C --continue-at -y -Y -z':
    'text',
  '--retry --retry-delay --retry-max-time --max-redirs --max-filesize --limit-rate --proto --proto-redir --noproxy --oauth2-bearer --aws-sigv4':
    'text',
}

const WGET: OptionTable = {
  '-O --output-document': 'write',
  '-o --output-file -a --append-output --save-cookies --warc-file --hsts-file --rejected-log': 'write',
  '-P --directory-prefix': 'text',
  '--method': 'text',
  '--post-data --body-data': 'text',
  '--post-file --body-file': 'read',
  '--load-cookies --ca-certificate --certificate --private-key': 'mention',
  '-i --input-file --input-metalink --config': 'read',
  '-e --execute': 'text',
  '--use-askpass': 'script',
  '-r --recursive -m --mirror -p --page-requisites -x --force-directories --content-disposition --trust-server-names':
    'flag',
  '-H --span-hosts --spider': 'flag',
  '--header -U --user-agent -T --timeout -t --tries -w --wait --waitretry --user --password --referer -l --level -A -R -n':
    'text',
}

function anywhere({ analysis, name }: Call, scope: Scope): void {
  analysis.found.unknown(
    scope,
    'url',
    `where ${name} connects`,
    'Write the whole URL out, with no option that redirects it.',
  )
}

function reachUrl(call: Call, given: string, scope: Scope): void {
  const { found } = call.analysis
  call.analysis.spend(1)
  const text = /^[a-z][a-z\d+.-]*:\/|^file:/i.test(given) ? given : `http://${given}`
  const known = knownStart(text)
  // With these, the rest of the URL is sent to the port as it is.
  if (scope === 'read' && /^(?:gophers?|dict|telnet|smtps?|mqtt|imaps?|pop3s?):/i.test(text))
    reachUrl(call, given, 'write')
  const site = /^https?:\/\/[^/?#\\]+[/?#]/i.exec(known)?.[0]
  const [siteNeed] = site ? urlNeeds(site, scope) : []
  // What follows a `?` is no part of the resource.
  if (known === text || (site && /[?#]/.test(known))) found.add(...urlNeeds(known, scope))
  else if (siteNeed?.need === 'resource') {
    const doubt = { what: 'which page is asked for', advice: 'Write the whole URL out.' }
    found.add({ need: 'unknown', scope, kind: 'url', partly: { resource: siteNeed.resource }, ...doubt })
  } else {
    anywhere(call, scope)
    if (!/^https?:/i.test(given)) useAs(call, scope === 'read' ? 'read' : 'write', TEXT)
  }
}

const savedName = (url: string): string =>
  path.posix.basename(url.replace(/[?#].*/s, '').replace(/^.*?\/\/[^/]*/s, '')) || 'index.html'
const isReading = (method: string): boolean => /^(?:GET|HEAD|OPTIONS)$/i.test(method)

/** The files that curl reads for values such as `@body.json` and `name=<file`. */
function readSent(call: Call, given: Arguments): void {
  for (const { group, name, value } of given.options) {
    const marker =
      group === '-F' ? /^[^=]*=[@<]"?([^;"]*)/ : /urlencode|query|variable/.test(name) ? /^[^=@]*@(.*)/s : /^@(.*)/s
    if (!['-d', '-F', '-H', '-w'].includes(group)) continue
    const file =
      marker.exec(value)?.[1] ??
      (isVague(value) && marker.test(`${knownStart(value)}${group === '-F' && !value.includes('=') ? '=' : ''}@`)
        ? TEXT
        : undefined)
    for (const each of file?.split(group === '-F' ? ',' : '\0') ?? []) useAs(call, 'read', each)
    if (group === '-F' && /;\s*headers=[@<]/.test(value)) useAs(call, 'read', TEXT)
  }
  for (const file of given.values('-T')) useAs(call, 'read', /[{[]/.test(file) ? TEXT : file)
  for (const cookie of given.values('-b')) if (!cookie.includes('=')) useAs(call, 'read', cookie)
}

export const curl: Program = (call) => {
  const given = takeOptions(call, CURL)
  const posts =
    (given.has('-d') || given.has('--data-raw')) && (!given.has('-G') || given.has('-:') || given.has('--next'))
  const overrides = given.values('-H').some((header) => /method-override|^x-http-method/i.test(header))
  const scope =
    posts || overrides || given.has('-F') || given.has('-T') || !given.values('-X').every(isReading) ? 'write' : 'read'
  const expands = given.options.some(({ name }) => name.startsWith('--expand-'))
  if (given.doubtful || given.has('--resolve') || given.has('-K') || expands) anywhere(call, 'write')
  if (given.has('-K') || expands) useAs(call, 'edit', TEXT)
  const patterns = [...given.operands, ...given.values('--url')]
  // curl expands `{a,b}` and `[1-9]` by itself.
  const urls = patterns.flatMap((url) =>
    given.has('-g') ? [url] : (call.analysis.braces(url.replace(/\[\w+-\w+(?::\d+)?\]/g, TEXT), true) ?? [TEXT]),
  )
  for (const url of [...urls, ...given.values('-x')]) reachUrl(call, url, scope)
  readSent(call, given)
  const folder =
    given
      .values('--output-dir')
      .map((each) => `${each}/`)
      .at(-1) ?? ''
  for (const file of given.values('-o'))
    useAs(call, 'write', /#\d/.test(file) ? TEXT : file === '-' ? file : folder + file)
  if (given.has('-O')) for (const url of urls) useAs(call, 'write', given.has('-J') ? TEXT : folder + savedName(url))
  if (given.values('-w').some((format) => format.includes('%output{'))) useAs(call, 'write', TEXT)
  const printsStatus =
    given.values('-o').length === urls.length &&
    !given.values('-o').includes('-') &&
    given.values('-w').join() === '%{http_code}'
  return printsStatus && given.values('-o').join() === '/dev/null' && !given.has('-D') ? NUMBER : undefined
}

export const wget: Program = (call) => {
  const given = takeOptions(call, WGET)
  const scope =
    given.has('--post-data') || given.has('--post-file') || !given.values('--method').every(isReading)
      ? 'write'
      : 'read'
  if (given.values('-e').some((setting) => !/^robots ?= ?off$/.test(setting)) || given.has('-i')) {
    anywhere(call, 'write')
    useAs(call, 'edit', TEXT)
  }
  const folder = given.values('-P').at(-1) ?? '.'
  for (const url of given.operands) {
    reachUrl(call, given.has('-r') ? url.replace(/^(\w+:\/\/[^/]+).*/s, `$1/${TEXT}`) : url, scope)
    if (given.has('-O') || given.options.some(({ name }) => name === '--spider')) continue
    useAs(call, given.has('-r') ? 'write-tree' : 'write', given.has('-r') ? folder : `${folder}/${savedName(url)}`)
  }
  if (given.options.some(({ group, name }) => group === '-H' && name !== '--spider')) anywhere(call, 'read')
}
