import { expect, test } from 'vitest'
import { secretValuesIn } from './secret-values.js'

test.each([
  ['API_KEY=sk-live-9f8e7d', ['sk-live-9f8e7d']],
  ['export DB_PASSWORD="correct horse" # note', ['correct horse']],
  ['\uFEFFTOKEN=abcdef\r\nB=c\r\n', ['abcdef']],
  ['STRIPE=rk_4eC39HqLyjWDarjt', ['rk_4eC39HqLyjWDarjt']],
  ['URL=postgres://app:s3cr3t-pw@db/app', ['postgres://app:s3cr3t-pw@db/app', 's3cr3t-pw']],
  ['KEY="-----BEGIN KEY-----\nMIIEvQIBADAN\n-----END KEY-----"', ['MIIEvQIBADAN']],
])('%j holds secrets', (text, values) => expect(secretValuesIn(text)).toEqual(values))

test.each([
  ...['DEBUG=true', 'HOST=localhost', 'PORT=3000', 'NODE_ENV=production', 'REGION=us-east-1', 'NAME=My Shop', 'KEY='],
  ...['AUTH_URL=http://localhost:3000', 'API=https://api.example.org/v1', 'DB_PASSWORD=postgres', 'DIR=./data/uploads'],
])('%s is left alone', (text) => expect(secretValuesIn(text)).toEqual([]))

test('a long value that nearly looks like a setting is judged at once', () => {
  const value = `${'a1-'.repeat(60)}!`
  expect(secretValuesIn(`A=${value}`)).toEqual([value])
})
