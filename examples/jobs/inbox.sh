#!/bin/sh
# Lists what has been dropped into memory/inbox/, which is usually nothing.
ls memory/inbox/* 2>/dev/null || echo 'Nothing in the inbox'
