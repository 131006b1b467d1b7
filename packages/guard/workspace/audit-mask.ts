// Every pattern starts at a word's edge or a fixed text, and repeats within a bound, so work stays in step with length.
const MASK = '***'
const MAX_CHARACTERS = 2048
const MAX_ITEMS = 1024

/** How the keys of well-known services start. */
const SERVICE_KEYS = 'ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- npm_ hf_ pypi- xox sk- sk_ rk_ whsec_ SG.'

const SERVICE_KEY = SERVICE_KEYS.replaceAll(' ', '|').replace('.', '\\.')

/** Each pattern below needs one of these, and most text has none. */
const SIGNS = new RegExp(
  `[=@]|slack\\.com|/webhooks/|/bot|(?:^|\\s)-|--|["']:|: |(?:key|token|secret|authorization|cookie):|` +
    `(?:bearer|basic|set|password) |identified by|cap(?:secret|proof)|eyj|aiza|a[ks]ia|${SERVICE_KEY}`,
  'i',
)

const SECRET_WORD = 'token|secret|passw(?:or)?d|passphrase|credential|api[_-]?key|private[_-]?key|access[_-]?key'
/** Short words count only when they stand alone in a name: not in `author` or `--passWithNoTests`. */
const SHORT_WORD = '(?<![a-z])(?:key|pass|pwd|auth|sig|signature|jwt|session|sessionid|pat|otp|dsn)(?![a-z])'
const NAME = `[\\w.-]{0,40}?(?:${SECRET_WORD}|${SHORT_WORD})[\\w.-]{0,40}`
const VALUE = `(?:\\\\"[^"]*"?|"(?:\\\\.|[^"\\\\])*"?|'[^']*'?|[^\\s&"']+)`

/** Each match is masked but for its first group. */
const secretPatterns = (): RegExp[] => [
  /(-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----)[\s\S]*?(?=-----END|$)/g,
  /(cap(?:secret|proof)1\.)[\w.-]+/g,
  /(:\/\/)(?:[^\s/?#]{1,1024}|[^\s/:]{0,256}:(?!\d+\/)[^\s@]{1,256})(?=@)/g,
  /(hooks\.slack\.com\/\w+\/|discord(?:app)?\.com\/api\/webhooks\/|api\.telegram\.org\/bot)[\w/:-]+/g,
  /(\b(?:authorization|cookie): ?)[^"'\n]+/gi,
  /(\b(?:Bearer|Basic) )(?![a-z]+\b)[\w.~+/=-]{8,}/g,
  new RegExp(`((?<![\\w.-])${NAME}(?:=|\\\\?["']: ?))${VALUE}`, 'gi'),
  new RegExp(`((?:["']|(?:-H|--header) )${NAME}: ?)[^\\s"']+`, 'gi'),
  new RegExp(`((?<!\\S)--?${NAME} )(?!-)${VALUE}`, 'gi'),
  new RegExp(`(\\bset (?:\\S{0,200}:)?${NAME} |\\b(?:identified by|password) (?=['"]))${VALUE}`, 'gi'),
  /((?<!\S)(?:-[a-zA-Z]{0,6}[uU] ?|--(?:proxy-)?user[ =])["']?[^\s:]{1,100}:)(?!\/\/)[^\s"']+/g,
  new RegExp(
    `(\\b(?:mysql\\w*|mariadb)\\b.{0,200}? -p|\\b(?:sshpass|login)\\b.{0,200}? -p ?|\\bredis-cli\\b.{0,200}? -a )${VALUE}`,
    'g',
  ),
  /([?&#](?:code=|[\w.-]{1,40}=(?=[\w%.~+/=-]{20})))[^\s&"']+/g,
  new RegExp(`(\\b(?:${SERVICE_KEY}))(?=[\\w.-]{0,40}[A-Z\\d])[\\w.-]{16,}`, 'g'),
  /(\bA[KS]IA)[A-Z\d]{16}/g,
  /(\bAIza)[\w-]{30,}/g,
  /((?<![\w-])eyJ)[\w-]{8,}\.[\w.-]+/g,
]

let patterns: RegExp[] | undefined

export function maskSecrets(text: string): string {
  // What is cut off is masked with the rest, so that a secret which straddles the cut is still known for one.
  let safe = text.slice(0, 2 * MAX_CHARACTERS)
  if (SIGNS.test(safe)) {
    patterns ??= secretPatterns()
    for (const pattern of patterns) safe = safe.replace(pattern, `$1${MASK}`)
  }
  return text.length > 2 * MAX_CHARACTERS || safe.length > MAX_CHARACTERS ? `${safe.slice(0, MAX_CHARACTERS)}…` : safe
}

/** Random by nature, so they may look like a secret. */
const IDS = new Set(['id', 'holder', 'signer', 'link', 'policy', 'person'])

/** A copy with every text in it masked, and bounded in size. */
export function masked<Value>(value: Value): Value {
  if (typeof value === 'string') return maskSecrets(value) as Value
  if (Array.isArray(value)) return value.slice(0, MAX_ITEMS).map(masked) as Value
  if (typeof value !== 'object' || value === null) return value
  const copy: Record<string, unknown> = {}
  for (const name in value)
    if (value[name] !== undefined) copy[name] = IDS.has(name) ? value[name] : masked(value[name])
  return copy as Value
}
