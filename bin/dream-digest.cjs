#!/usr/bin/env node
require('../dist/dream-digest.cjs');
