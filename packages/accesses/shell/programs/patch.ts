import { type Call, type Program, takeOptions, textsOf, useAs } from '../model/call.js'
import { isVague, TEXT } from '../model/holes.js'

const HEADER =
  /^[ \t]*(?:(?:---|\*\*\*) (.*)\r?\n[ \t]*(?:\+\+\+|---) (.*)|diff --git (\S+) (.*)|Index: (.*)|(?:rename|copy) (?:from|to) (.*))/gm

/** A patch edits the files that its headers name, less `strip` leading folders. */
export function applyPatch(call: Call, file: string, strip: string | undefined, prefix = ''): void {
  for (const text of textsOf(call, file)) {
    if (isVague(text) || /^new (?:file )?mode 120000/m.test(text)) useAs(call, 'edit', TEXT)
    for (const [, ...names] of text.matchAll(HEADER)) {
      for (const [at, header] of names.entries()) {
        const name = header?.replace(/\t.*|\r$/, '')
        if (!name || name === '/dev/null' || /^[\d,]+ (?:\*{4}|-{4})$/.test(name)) continue
        const segments = name.split(/\/+/)
        const kept = at === names.length - 1 ? segments : segments.slice(strip === undefined ? -1 : Number(strip))
        useAs(call, 'edit', name.startsWith('"') ? TEXT : prefix + kept.join('/'))
        // Without a tab, patch ends the name at a space.
        if (name.includes(' ')) useAs(call, 'edit', prefix + kept.join('/').split(' ')[0])
      }
    }
  }
}

export const patch: Program = (call) => {
  const given = takeOptions(call, {
    '-d --directory': 'folder',
    '--version': 'flag',
    '-p --strip': 'text',
    '-i --input': 'read',
    '-o --output -r --reject-file -B --prefix -Y --basename-prefix': 'write',
    '-F --fuzz -z --suffix -D --ifdef -V --version-control -g --get --quoting-style --reject-format --read-only':
      'text',
  })
  const [original, file = given.values('-i').at(-1) ?? '-'] = given.operands
  useAs(call, 'read', file)
  if (original !== undefined) useAs(call, 'edit', original)
  else if (!given.has('--dry-run')) applyPatch(call, file, given.values('-p').at(-1))
}
