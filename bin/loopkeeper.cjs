#!/usr/bin/env node
require('../dist/loopkeeper.cjs');
