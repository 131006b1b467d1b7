/** The build writes a hash of the code here, so that no policy that other code compiled is reused. */
export const BUILD_ID: string = 'source'
