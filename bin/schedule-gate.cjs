#!/usr/bin/env node
require('../dist/schedule-gate.cjs');
