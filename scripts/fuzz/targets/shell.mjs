// Shell lines, which are analysed and never run. Any text gives needs that the guard can settle.
import fs from 'node:fs'
import { syncBuiltinESMExports } from 'node:module'
import { shellNeeds } from '../../../dist/lib/accesses/shell/index.js'
import { assertSoundNeeds } from '../expect.mjs'

// The analysis looks at the disk for globs and links. It gets an empty one, so that a seed repeats on any machine.
const absent = () => {
  throw Object.assign(new Error('No such file'), { code: 'ENOENT' })
}
for (const name of ['accessSync', 'lstatSync', 'statSync', 'readdirSync']) fs[name] = absent
fs.realpathSync.native = absent
syncBuiltinESMExports()

export const seeds = [
  'cd src && cat a.txt | grep -rn "x y" . > out 2>&1',
  `for f in a{1..3} *.ts; do cp -r "$f" "\${f%.ts}.bak"; done`,
  "X=1 env -i timeout 5 bash -c 'git -C sub push -f origin'",
  'if [[ -f a ]]; then sed -i "s/a/b/w c" a; else tee -a b <<E\n$(date)\nE\nfi',
  'f() { rm -rf "$1"; }; trap "f x" EXIT; a=(1 2); echo $((a[0] + 1)) `id` <(ls)',
  "find . -name '*.js' -exec mv {} ~/b \\; | xargs -I{} awk '{print > \"o\"}' {}",
  'case $1 in a|b) curl -o x -d @y https://a.example;; *) tar -xzf a.tgz -C b;; esac',
  'while read -r x; do printf "%s\\n" $x; done < in; ln -s ../a b; npx capchain tree; rg -g "!*.md" x',
  'mkdir -p a; cd a; path=(x); echo $a[1] $b:h >! c; mise exec a -- git push o +a:b; ssh h "a; b"',
  'gh api -X PUT a/b -F q=@c; git branch -a x; git stash; pnpm -F a publish; grep -3 -g x y z; yq .a b',
]
export const words = [
  ...'"\'`\\;|&(){}[]<>$*?!#=~ \n',
  ...['$(', '${', '$((', "$'", '<<', '<<<', '&&', ' -', ' -- ', '..', '"$@"', ':-', '//'],
  ...'eval exec export alias source sudo git python3 node dd rsync patch unzip set'
    .split(' ')
    .map((word) => `;${word} `),
]

export function check(input) {
  const needs = shellNeeds(input, { cwd: '/workspace', home: '/home/user', env: {} })
  assertSoundNeeds(needs)
  return needs.some(({ need }) => need === 'resource')
}
