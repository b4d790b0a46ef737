#!/usr/bin/env node
require('../dist/main.cjs')('freshness-watchdog');
