// Agent teams under the real Claude Code, which has them only in a terminal.
import path from 'node:path'
import { expect, test } from 'vitest'
import { CLAUDE, outcomes, play, runWithModel, spawn, tool } from './support/claude.js'
import { guardedProject } from './support/claude-project.js'

/** Runs the host in a tmux server of its own, until the file `done` is there. */
const IN_TMUX = `
  export SHELL=/bin/sh CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS=1
  tmux -S ../tmux new-session -d -x 200 -y 50 "$@"
  for _ in $(seq 160); do test -e ../done || sleep 0.5; done
  tmux -S ../tmux kill-server
  sleep 2`

test.each(['tmux', 'in-process'])(
  'a teammate (%s) keeps to its role and task, reports, and can be revoked',
  { timeout: 120_000 },
  async (mode) => {
    const shop = await guardedProject()
    const { writing } = shop
    const approved = {
      customApiKeyResponses: { approved: ['not-a-key'] },
      projects: { [shop.root]: { hasTrustDialogAccepted: true } },
    }
    shop.write(path.join(shop.home, '.claude.json'), JSON.stringify({ hasCompletedOnboarding: true, ...approved }))
    shop.write(path.join(shop.home, '.claude/settings.json'), '{"skipDangerousModePermissionPrompt":true}')
    const block = { only: ['write file:src/cart/**'], task: 'cart' }
    const scripts = {
      main: [spawn('coder', 'mate', { name: 'worker', block, run_in_background: undefined })],
      mate: [
        writing('src/cart/before.js'),
        writing('src/other.js'),
        tool('SendMessage', { to: 'team-lead', summary: 'Done', message: 'Done' }),
        () => shop.run(['revoke', '--task', 'cart']).then(() => writing('src/cart/after.js')),
        () => shop.write('../done') && [],
      ],
    }
    const claude = [CLAUDE, '--teammate-mode', mode, '--permission-mode', 'bypassPermissions', play('main')]
    const { calls } = await runWithModel(shop, scripts, ['sh', '-c', IN_TMUX, 'sh', ...claude])
    expect(outcomes(calls.mate)).toEqual(['ok', 'denied_by_rule', 'ok', 'revoked'])
    expect(shop.filesIn('src')).toEqual(['cart/before.js'])
  },
)
