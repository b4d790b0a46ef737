#!/usr/bin/env node
require('../dist/budget-audit.cjs');
