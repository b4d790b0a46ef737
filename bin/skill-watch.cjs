#!/usr/bin/env node
require('../dist/skill-watch.cjs');
