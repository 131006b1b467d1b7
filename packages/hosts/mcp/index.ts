export type { GuardOptions } from './callers.js'
export { type SigningOptions, signCalls, signRequest } from './client.js'
export { guardTransport } from './in-process.js'
export type { Transport } from './transport.js'
