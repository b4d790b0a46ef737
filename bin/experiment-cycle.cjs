#!/usr/bin/env node
require('../dist/experiment-cycle.cjs');
