import { project } from '../../test/support/project.js'
import { storeContract } from '../../test/support/store-contract.js'
import { WorkspaceStore } from './workspace-store.js'

storeContract(() => new WorkspaceStore(project().workspace))
