#!/usr/bin/env node
require('../dist/issue-triage.cjs');
