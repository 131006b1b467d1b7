// Real proxies, set up with the samples in docs/http.md, ask the service about each request.
import fs from 'node:fs'
import { describe, expect, test } from 'vitest'
import { issue } from '../../packages/core/index.js'
import { Guard } from '../../packages/guard/index.js'
import { signedFetch } from '../../packages/hosts/http/index.js'
import { recordingApi, send, signed } from '../support/http.js'
import { project } from '../support/project.js'
import { service } from '../support/service.js'
import { freePort } from './support/postgres.js'
import { startNginx, startTraefik } from './support/proxies.js'

const manual = fs.readFileSync(new URL('../../docs/http.md', import.meta.url), 'utf8')
const sample = (language) => new RegExp(`\`\`\`${language}\\n(.*?)\`\`\``, 's').exec(manual)[1]

const PROXIES = {
  nginx: (port, fill) => startNginx(port, `server { listen 127.0.0.1:${port};\n${fill(sample('nginx'))} }`),
  Traefik: (port, fill) => startTraefik(port, fill(sample('yaml'))),
}

describe.each(Object.entries(PROXIES))('%s', (_, start) => {
  test('lets through just what the token allows, once, and tells the API who calls', async () => {
    using guard = Guard.temporary()
    const [api, port] = [await recordingApi(), await freePort()]
    const trust = guard.trust.keys.map(({ x, purpose }) => ({ key: x, purpose }))
    const checker = await service({ trust }, project())
    const origin = `http://127.0.0.1:${port}`
    const addresses = {
      'https://api.example.com': origin,
      'http://127.0.0.1:7420': checker.url,
      'http://127.0.0.1:3000': api.origin,
    }
    await start(port, (text) => text.replace(/https?:\/\/[\w.:]+/g, (address) => addresses[address]))

    // The default policy's roles make the longest ordinary presentations.
    const allow = [`read url:${origin}/notes/**`, `write url:${origin}/notes/1`]
    const lead = await guard.spawn({ agent: 'lead', role: 'main', allow })
    const holder = await (
      await lead.spawn({ agent: 'coder é', role: 'coder', allow, deny: [`write url:${origin}/notes/2`], maxUses: 3 })
    ).holder()
    const status = async (path, init) => (await signedFetch(holder)(origin + path, init)).status
    const posing = {
      'capchain-agent': 'admin',
      'capchain-task': 'T-1',
      'capchain-person': 'bob',
      capchain_person: 'bob',
      'capchain-person-issuer': 'bob',
    }
    expect(await status('/notes/1?q=a%20b&r', { method: 'PUT', body: 'text', headers: posing })).toBe(200)
    expect(api.seen).toMatchObject([
      { method: 'PUT', url: '/notes/1?q=a%20b&r', headers: { 'capchain-agent': 'coder%20%C3%A9' } },
    ])
    expect(api.seen[0].headers['capchain-task'] ?? '').toBe('')
    expect(Object.values(api.seen[0].headers)).not.toContain('bob')
    expect(await status('/notes/2', { method: 'DELETE' })).toBe(403)
    const bare = await fetch(`${origin}/notes/1`)
    expect([bare.status, bare.headers.get('www-authenticate')]).toEqual([401, 'Capchain'])

    const headers = await signed(holder, 'GET', `${origin}/notes/2`)
    const statusOf = async (path, options) => Number.parseInt(await send(origin, path, { headers, ...options }), 10)
    for (const prefix of ['x-forwarded', 'x-original']) {
      const claiming = { ...headers, [`${prefix}-method`]: 'GET', [`${prefix}-uri`]: '/notes/2' }
      expect(await statusOf('/notes/2', { method: 'DELETE', headers: claiming })).toBe(403)
      expect(await statusOf('/admin', { headers: claiming })).toBe(403)
    }
    expect([await statusOf('/notes/2'), await statusOf('/notes/2')]).toEqual([200, 403])
    expect([await status('/notes/2'), await status('/notes/2')]).toEqual([200, 403])
    expect(api.seen).toHaveLength(3)

    const person = { issuer: 'https://id.example', subject: 'auth0|ada' }
    const adas = await issue(guard.workspace.keyring.signer('root'), { agent: 'lead', allow, person })
    await signedFetch(adas)(`${origin}/notes/1`, { headers: posing })
    expect(api.seen[3].headers).toMatchObject({
      'capchain-person': 'auth0%7Cada',
      'capchain-person-issuer': 'https%3A%2F%2Fid.example',
    })
  })
})
