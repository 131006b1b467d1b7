// Builds the console's page, and the inspector as one file that works offline.
import { createHash } from 'node:crypto'
import fs from 'node:fs'
import { build } from 'rolldown'
import { noting } from './notices.mjs'

const PAGE = 'packages/console/page'
const OUT = 'dist/console'
const read = (name) => fs.readFileSync(`${PAGE}/${name}`, 'utf8').replaceAll('\r\n', '\n')
const hashSource = (text) => `'sha256-${createHash('sha256').update(text).digest('base64')}'`

async function bundle(entry) {
  const { output } = await build({
    input: `${PAGE}/${entry}`,
    platform: 'browser',
    tsconfig: `${PAGE}/tsconfig.json`,
    resolve: {
      conditionNames: ['capchain-source', 'browser', 'import', 'default'],
      // Its usual build tries `new Function`, which the content security policy forbids.
      alias: { 'cbor-x/decode': 'cbor-x/index-no-eval', 'cbor-x/encode': 'cbor-x/index-no-eval' },
    },
    plugins: [noting],
    write: false,
    output: { format: 'esm', minify: true, codeSplitting: false },
  })
  return output[0].code
}

const html = (title, head) => `<!doctype html>
<html lang="en">
<meta charset="utf-8">
${head}
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<link rel="icon" href="data:image/svg+xml,${encodeURIComponent(read('icon.svg'))}">
<body><noscript>This page needs JavaScript.</noscript></body>
</html>
`

/** Its policy lets it run its own code and reach nothing, so what is pasted cannot leave. */
function inspectorPage(script, style) {
  const policy = [
    `default-src 'none'; script-src ${hashSource(script)}; style-src ${hashSource(style)}; img-src data:`,
    "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
  ].join('; ')
  const meta = `<meta http-equiv="Content-Security-Policy" content="${policy}">`
  return html('capchain inspector', `${meta}\n<style>${style}</style>\n<script type="module">${script}</script>`)
}

export async function buildConsole() {
  const style = ['base.css', 'views.css'].map(read).join('\n')
  const head = '<link rel="stylesheet" href="/console.css">\n<script type="module" src="/console.js"></script>'
  const files = {
    'index.html': html('capchain', head),
    'console.css': style,
    'console.js': await bundle('console.tsx'),
    'inspector.html': inspectorPage(await bundle('offline.tsx'), style),
  }
  fs.mkdirSync(OUT, { recursive: true })
  for (const [name, content] of Object.entries(files)) fs.writeFileSync(`${OUT}/${name}`, content)
}
