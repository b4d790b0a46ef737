#!/usr/bin/env node
require('../dist/main.cjs')('experiment-cycle');
