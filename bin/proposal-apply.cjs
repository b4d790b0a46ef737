#!/usr/bin/env node
require('../dist/proposal-apply.cjs');
