// The options that a program's own table leaves out, because they neither write, run nor pick a file.
// To an agent that can only read, any other option of these programs is `cannot_tell`.
import { type Call, doubtReading } from '../model/call.js'
import { fillHoles } from '../model/holes.js'
import { parseOptions } from '../model/options.js'
import { entryFor } from '../model/table.js'

/** Commands with commas between; then their letters, and their long options, each also with `no-` before it. */
const HARMLESS: readonly (readonly [commands: string, options: string])[] = [
  ['cat', '-AbeEnstTuv show-all number number-nonblank show-ends show-tabs show-nonprinting squeeze-blank'],
  ['head, tail', '-fFqrvz follow quiet silent verbose retry zero-terminated'],
  ['wc', '-clLmw bytes chars lines max-line-length words'],
  [
    'sort',
    `-bcCdfghiMmnRrsuVz ignore-leading-blanks dictionary-order ignore-case general-numeric-sort month-sort
    human-numeric-sort numeric-sort random-sort reverse version-sort check merge stable unique zero-terminated`,
  ],
  ['uniq', '-cdDiuz count repeated all-repeated group ignore-case unique zero-terminated'],
  ['cut', '-nswz complement only-delimited zero-terminated'],
  [
    'nl, tac, rev, paste, comm, join, fold, expand, cmp',
    '-abeilnprstvwz serial total header ignore-case spaces quiet silent verbose',
  ],
  ['od, hexdump, xxd, strings', '-abBcCdEefiloprsuvwx all canonical'],
  ['base64', '-dDi decode ignore-garbage'],
  ['md5, md5sum, shasum, sha1sum, sha256sum, sha512sum, cksum', '-bqrt binary tag text'],
  ['column', '-eJLtx json'],
  ['stat', '-fLlnstx dereference file-system terse'],
  ['file', '-bhiIkLNnrs brief mime mime-type mime-encoding extension dereference keep-going'],
  ['du', '-AbcgHhklmPSx apparent-size bytes total human-readable inodes si time one-file-system'],
  [
    'ls',
    `-@bBcCdeFgGhHiIklLmnNoOpqQrsStTuUvwxXZ author block-size color classify directory full-time
    group-directories-first human-readable inode dereference reverse size si`,
  ],
  ['tree', '-aACdDfFghiJlnNpqQrsStuUvx dirsfirst filesfirst du gitignore noreport prune matchdirs ignore-case si'],
  [
    'readlink, realpath',
    '-efLmnPqsvz canonicalize canonicalize-existing canonicalize-missing relative-to relative-base',
  ],
  ['date', '-fjRu utc iso-8601 rfc-3339 rfc-email'],
  [
    'diff',
    `-abBcdEeiNnpqrstTuwyZ brief report-identical-files context unified side-by-side suppress-common-lines recursive
    new-file ignore-case ignore-space-change ignore-all-space ignore-blank-lines ignore-trailing-space text
    strip-trailing-cr minimal color`,
  ],
  ['sed', '-Enrsuz quiet silent posix regexp-extended separate sandbox unbuffered null-data'],
  ['awk, gawk', '-bP posix sandbox'],
  [
    'grep, egrep, fgrep, zgrep',
    `-abEFGHhIinoPqsTUvwxZz extended-regexp fixed-strings basic-regexp perl-regexp ignore-case word-regexp
    line-regexp null-data messages invert-match byte-offset line-number line-buffered with-filename no-filename
    only-matching quiet silent text initial-tab null no-group-separator color colour`,
  ],
  [
    'rg',
    `-abcFHhIiNnoPpqSsUVvwxz binary byte-offset case-sensitive column count count-matches crlf files fixed-strings
    glob-case-insensitive heading ignore ignore-case ignore-dot ignore-parent ignore-vcs include-zero invert-match
    json line-buffered line-number line-regexp max-columns-preview messages multiline multiline-dotall no-config
    no-filename no-require-git null null-data one-file-system only-matching passthru pcre2 pretty quiet search-zip
    smart-case stats text trim type-list unicode vimgrep with-filename word-regexp`,
  ],
  ['fd, fdfind', '-aFgilpqs absolute-path case-sensitive fixed-strings full-path glob ignore-case list-details print0'],
  [
    'jq, yq',
    `-aCceJjMNnPRrSsy raw-output raw-input join-output compact-output null-input sort-keys exit-status ascii-output
    color-output monochrome-output tab stream seq prettyPrint colors doc yaml-output`,
  ],
  [
    'curl',
    `-#fIikLNSsv silent show-error fail fail-with-body location include insecure verbose compressed progress-bar
    progress-meter buffer http1.1 http2 ipv4 ipv6 retry-all-errors retry-connrefused`,
  ],
  ['tar', '-ajJtvz gzip bzip2 xz zstd verbose wildcards'],
  ['unzip', '-q'],
  ['lsof', '-abcdFilnPpRstUuw'],
  ['env', '-iv ignore-environment null'],
  ['xargs', '-otx verbose exit'],
  ['timeout', '-v foreground preserve-status verbose'],
  ['time', '-hlpv portability verbose'],
  ['watch', '-bcdegtx color differences errexit chgexit title'],
  [
    `git log, git show, git diff, git diff-tree, git diff-index, git diff-files, git range-diff, git rev-list, git shortlog, git reflog,
    git stash list, git stash show`,
    `-abcDEeFfghiMmPpRrstuWwz follow decorate source mailmap full-diff all-match invert-grep regexp-ignore-case
    basic-regexp extended-regexp fixed-strings perl-regexp merges first-parent not all branches tags remotes reflog
    cherry cherry-mark cherry-pick left-only right-only left-right walk-reflogs merge boundary
    simplify-by-decoration full-history simplify-merges ancestry-path date-order author-date-order topo-order
    reverse walk abbrev abbrev-commit oneline notes relative-date parents children graph patch cc raw minimal
    patience histogram unified compact-summary numstat shortstat dirstat summary patch-with-stat name-only
    name-status submodule color-moved word-diff color-words renames check full-index binary find-renames find-copies
    find-copies-harder pickaxe-all pickaxe-regex relative text ignore-cr-at-eol ignore-space-at-eol
    ignore-space-change ignore-all-space ignore-blank-lines function-context no-ext-diff no-textconv
    ignore-submodules no-prefix exit-code quiet cached staged merge-base no-index count objects root no-commit-id
    max-parents min-parents stat-width diff-merges numbered email include-untracked`,
  ],
  [
    'git status',
    `-bsvz short branch show-stash porcelain long verbose untracked-files ignore-submodules ignored column
    ahead-behind renames`,
  ],
  [
    'git blame',
    `-bcefhlpstw root show-stats first-parent porcelain line-porcelain incremental show-name show-number show-email
    abbrev reverse`,
  ],
  [
    'git grep',
    `-acEFGHhIiLnoPpqrvWwz cached untracked exclude-standard recurse-submodules text ignore-case word-regexp
    invert-match full-name extended-regexp perl-regexp fixed-strings line-number column files-without-match null
    only-matching count color break heading show-function function-context and or not all-match quiet`,
  ],
  [
    'git ls-files',
    `-cdfkmstuvz cached deleted modified stage directory empty-directory unmerged deduplicate exclude-standard
    error-unmatch full-name recurse-submodules abbrev eol format`,
  ],
  [
    'git rev-parse',
    `-q verify quiet short abbrev-ref symbolic symbolic-full-name all branches tags remotes path-format git-dir
    git-common-dir git-path absolute-git-dir show-toplevel show-cdup show-prefix show-superproject-working-tree
    is-inside-git-dir is-inside-work-tree is-bare-repository is-shallow-repository`,
  ],
  [
    `git ls-tree, git cat-file, git show-ref, git for-each-ref, git name-rev, git describe, git merge-base,
    git cherry, git check-ignore, git count-objects, git ls-remote, git worktree list, git submodule status`,
    `-adeHhlnpqrstvz long name-only full-name full-tree abbrev format count sort points-at merged contains head heads
    branches tags refs hash verify quiet verbose all always dirty exact-match match exclude first-parent is-ancestor
    fork-point octopus no-index non-matching human-readable exit-code get-url symref porcelain recursive`,
  ],
  [
    `gh pr view, gh pr list, gh pr diff, gh pr checks, gh pr status, gh issue view, gh issue list, gh issue status,
    gh run view, gh run list, gh run watch, gh workflow view, gh workflow list, gh release view, gh release list,
    gh repo view, gh repo list, gh label list, gh search`,
    `-AaBbcdeHijLlmrSstuvwy comments app assignee author base draft head label limit state color name-only patch
    interval required watch fail-fast mention milestone branch user workflow status event commit created updated
    closed merged all attempt exit-status job log log-failed verbose exclude-drafts exclude-pre-releases ref yaml
    order sort owner language filename extension match visibility topic source fork archived`,
  ],
  ['gh api', '-i include paginate slurp silent'],
  ['gh auth status', '-ah active hostname'],
  [
    'npm view, npm info, npm ls, npm list, npm why, npm explain, npm outdated, npm root, npm pkg get, pnpm list, pnpm ls, pnpm why',
    '-aglpr json all long depth global parseable omit prod dev recursive workspaces filter',
  ],
  ['pip list, pip show, pip freeze, pip3 list, pip3 show, pip3 freeze', '-fv files verbose format user'],
  [
    'docker ps, docker images, docker logs',
    '-aflnqst all filter format quiet trunc size tail since until timestamps follow',
  ],
  ['go version, go env, go doc', '-m'],
]

const optionsOf = (command: string): string[] | undefined =>
  HARMLESS.find(([commands]) => commands.includes(command) && commands.split(/,\s+/).includes(command))?.[1].split(
    /\s+/,
  )

export function isHarmless(command: string, option: string): boolean {
  const [letters = '', ...names] = optionsOf(command) ?? []
  if (!option.startsWith('--')) return /^-[\d\W]$/.test(option) || letters.includes(option.slice(1))
  return [option.slice(2), option.replace(/^--no-/, '')].some(
    (name) => name === 'version' || name === 'help' || names.includes(name),
  )
}

/** What else these programs take for `--version`. */
const VERSION_OPTIONS: Record<string, string> = {
  'node npm npx pnpm yarn bun ruby php perl tsc docker': '-v',
  'python python3 pip pip3 cargo rustc uv': '-V',
  'java javac': '-version',
  'git gh': 'version',
}

export function checkOptions(call: Call): void {
  const forms = [call.args, ...call.equivalents].flatMap((args) =>
    [2, 1, 0].map((count) => [call.name, ...args.slice(0, count)].join(' ')),
  )
  const command = forms.find(optionsOf)
  if (command === undefined) {
    // Some programs obey what follows before they print their version, or in place of it.
    if (/^--?version$/.test(call.args[0] ?? '') && call.args.length > 1) doubtReading(call, 'more than --version')
    if (call.args.length === 1 && entryFor(VERSION_OPTIONS, call.name) === call.args[0])
      call.equivalents.push(['--version'])
    return
  }
  // A runner takes only the options before its subcommand.
  const isWhole = call.parsed.length > 0 && !/^p?npm /.test(command)
  const parsed = isWhole ? call.parsed : [parseOptions(call.args, {})]
  const unknown = parsed
    .flatMap(({ options }) => options)
    .find(({ name, isListed }) => !isListed && !isHarmless(command, name))
  if (unknown) doubtReading(call, fillHoles(unknown.name.slice(0, 40), '…'))
  else if (!isWhole && parsed.some(({ doubtful }) => doubtful)) doubtReading(call, 'an unknown word')
}
