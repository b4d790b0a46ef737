# The runaway of `npm start`. A real model needs no entry in prices.
jobs:
  runaway:
    maxRunUsd: 0.50

prices:
  stand-in-model: { input: 3, output: 15 }
