/** The build writes a hash of the code here, so that nothing compiled or issued by other code is reused. */
export const BUILD_ID: string = 'source'
