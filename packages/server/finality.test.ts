import { finalityContract } from '../../test/support/finality-contract.js'

finalityContract()
