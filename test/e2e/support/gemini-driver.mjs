// `gemini-driver.mjs CALLS RESULTS_FILE` puts each call through the hook step of Gemini CLI, and then through its tool.
import fs from 'node:fs'
import { Config, ReadManyFilesTool } from '@google/gemini-cli-core'
import { evaluateBeforeToolHook } from '@google/gemini-cli-core/dist/src/scheduler/hook-utils.js'

const { hooks } = JSON.parse(fs.readFileSync('.gemini/settings.json', 'utf8'))
const folder = process.cwd()
const config = new Config({
  ...{ sessionId: 'g1', targetDir: folder, cwd: folder, model: 'none', usageStatisticsEnabled: false },
  ...{ hooks, projectHooks: hooks, trustedFolder: true, approvalMode: 'yolo', disableLLMCorrection: true },
})
await config.initialize()
// The editing tools fetch the model's client even when they will not use it.
config.getBaseLlmClient = () => undefined
// Older versions offer this one to the model too.
config.getToolRegistry().registerTool(new ReadManyFilesTool(config, config.getMessageBus()))

const results = []
for (const { name, input } of JSON.parse(process.argv[2])) {
  const tool = config.getToolRegistry().getTool(name)
  const invocation = tool.build(input)
  const { error } = await evaluateBeforeToolHook(config, tool, { name, args: input }, invocation)
  const result = error ? { error } : await invocation.execute({ abortSignal: new AbortController().signal })
  results.push({
    isError: result.error !== undefined,
    text: result.error?.message ?? JSON.stringify(result.llmContent),
  })
}
fs.writeFileSync(process.argv[3], JSON.stringify(results))
process.exit()
