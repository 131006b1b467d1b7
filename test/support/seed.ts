import fc from 'fast-check'

// One seed makes a failure repeatable. Set SEED to explore other inputs.
fc.configureGlobal({ seed: Number(process.env.SEED ?? 20270102) })
