#!/usr/bin/env node
require('../dist/memory-curator.cjs');
