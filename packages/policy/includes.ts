import path from 'node:path'
import { invalidInput } from '../core/errors.js'
import { readIncluded } from './files.js'
import { hintFor } from './likely.js'
import type { PolicyFile } from './policy.js'
import { PREBUILT_PRESETS } from './prebuilt-presets.js'
import { LATEST_PRESETS, PRESET_VERSIONS, type Presets } from './presets/index.js'
import { includedFile, type PolicyData, policyFile } from './schema.js'
import { type Problem, Site } from './source.js'

/** policy.yaml, or something that it includes. */
export interface PolicyDocument {
  readonly file: PolicyFile
  readonly data: PolicyData
  /** As `data`, in the form that it was written in. */
  readonly written: unknown
  readonly site: Site
}

const PRESET = 'preset:'

export const isPreset = (fileName: string): boolean => fileName.startsWith(PRESET)

/** The policy and all that it includes, each once, and each after what it includes itself. */
export function readDocuments(first: PolicyFile, problems: Problem[]): PolicyDocument[] {
  const top = open(first, policyFile, problems)
  const version = top?.data.presets_version ?? 1
  const presets = top?.site.at('presets_version').attempt(() => presetsOf(version))
  if (!top || !presets) return []
  const documents: PolicyDocument[] = []
  const files = [first]
  const follow = (document: PolicyDocument): void => {
    document.site.each('include', document.data.include, (text) => {
      const name = nameOf(text, document.file)
      if (files.some((file) => file.name === name)) return
      const file = isPreset(name) ? { name, text: presetText(text, presets) } : readIncluded(name, files)
      files.push(file)
      const json = isPreset(name) ? PREBUILT_PRESETS[version - 1]?.[text] : undefined
      const included = open(file, includedFile, problems, json)
      if (included) follow(included)
    })
    documents.push(document)
  }
  follow(top)
  return documents
}

function open(
  file: PolicyFile,
  shape: typeof policyFile | typeof includedFile,
  problems: Problem[],
  json?: string,
): PolicyDocument | undefined {
  const { site, data } = json
    ? { site: Site.unread(file, problems), data: JSON.parse(json) }
    : Site.openAs([policyFile], file, problems)
  const checked = data === undefined ? undefined : site.check<PolicyData>(shape, data)
  return checked && { file, data: checked, written: data, site }
}

/** A path is relative to the file that names it. */
function nameOf(text: string, { name }: PolicyFile): string {
  if (!/\.ya?ml$/i.test(text)) return PRESET + text
  return path.isAbsolute(text) ? text : path.posix.join(path.posix.dirname(name), text)
}

function presetsOf(version: number): Presets {
  const presets = PRESET_VERSIONS[version - 1]
  if (presets) return presets
  const known = `This capchain has the presets up to version ${LATEST_PRESETS}, not ${version}`
  throw invalidInput(known, 'Install a newer capchain.')
}

function presetText(name: string, presets: Presets): string {
  const text = presets.get(name)
  if (text !== undefined) return text
  const hint = `${hintFor(name, [...presets.keys()], 'presets')} The name of a file ends in .yaml or .yml.`
  throw invalidInput(`There is no preset "${name}"`, hint)
}
