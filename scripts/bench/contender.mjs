// One contender of one row, in a process of its own, so that no peer's leak or warm code affects another.
const [file, name, contender] = process.argv.slice(2)
const { rows } = await import(file)

let sample
process.on('message', async () => {
  sample ??= await rows.find((row) => row.name === name).contenders[contender]()
  process.send(await sample())
})
// A contender may have started a server. It can clean up in an 'exit' listener.
process.on('disconnect', () => process.exit())
