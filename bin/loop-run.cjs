#!/usr/bin/env node
require('../dist/loop-run.cjs');
