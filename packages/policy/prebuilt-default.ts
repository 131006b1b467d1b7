/** The build writes here the default policy, compiled, as JSON. While it is unedited, nothing need parse it. */
export const PREBUILT_DEFAULT: string | undefined = undefined
