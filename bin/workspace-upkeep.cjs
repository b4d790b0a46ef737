#!/usr/bin/env node
require('../dist/workspace-upkeep.cjs');
