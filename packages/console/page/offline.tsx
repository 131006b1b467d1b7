// The inspector by itself. It holds no code that talks to a server.
import { render } from 'preact'
import { Inspector } from './inspector.js'
import { Brand } from './parts.js'

render(
  <>
    <header class="top">
      <Brand />
      <span class="quiet">Token inspector</span>
    </header>
    <main>
      <Inspector />
    </main>
  </>,
  document.body,
)
