#!/usr/bin/env node
require('../dist/exec-loop.cjs');
