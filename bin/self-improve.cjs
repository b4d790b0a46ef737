#!/usr/bin/env node
require('../dist/self-improve.cjs');
