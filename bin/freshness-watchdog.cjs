#!/usr/bin/env node
require('../dist/freshness-watchdog.cjs');
