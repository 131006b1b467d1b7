export { quote } from '../core/quote.js'
