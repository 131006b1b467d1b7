/** The build writes here each preset's data as JSON, by version and name, since parsing YAML is slow. */
export const PREBUILT_PRESETS: readonly Readonly<Record<string, string>>[] = []
