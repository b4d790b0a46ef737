#!/usr/bin/env node
require('../dist/main.cjs')('workspace-upkeep');
