// Every parser that we wrote, with texts that it accepts. The tests damage those texts.

import { criteriaOf } from '../../src/adapters/github/criteria.ts';
import { readIssue, readRef } from '../../src/adapters/github/records.ts';
import { readJob } from '../../src/adapters/hosts/openclaw/jobs.ts';
import { readRun } from '../../src/adapters/hosts/openclaw/runs.ts';
import { answerIn } from '../../src/adapters/models/model.ts';
import { readFields } from '../../src/adapters/schedulers/crontab/fields.ts';
import { markedLines } from '../../src/adapters/schedulers/crontab/marks.ts';
import { liftRedirects } from '../../src/adapters/schedulers/crontab/redirects.ts';
import { splitInput } from '../../src/adapters/schedulers/crontab/syntax.ts';
import { readTime } from '../../src/base/clock.ts';
import { readSecrets } from '../../src/base/secrets/env-file.ts';
import { redactor } from '../../src/base/secrets/redact.ts';
import { findSections, markedSection, splitLines } from '../../src/base/shared-file.ts';
import { tokenize, unquote } from '../../src/base/shell.ts';
import { tryJson } from '../../src/base/text.ts';
import { readKey, readValue } from '../../src/config/edit/set.ts';
import { findBlocks, renderBlock } from '../../src/core/actions/blocks.ts';
import { formatOf } from '../../src/core/actions/kinds/editable.ts';
import { patched } from '../../src/core/actions/kinds/patch.ts';
import { readEntry } from '../../src/core/actions/proposal.ts';
import { headline } from '../../src/core/actions/wording.ts';
import { readReports } from '../../src/core/money/usage.ts';
import { scanOutput } from '../../src/core/runs/output/output-scan.ts';
import { checkCitations } from '../../src/features/agent-loops/engine/citations.ts';
import { parseLoopFile } from '../../src/features/agent-loops/loop-file.ts';
import { parseManifest } from '../../src/features/backup/listing.ts';
import { readDates } from '../../src/features/equilibrium/signals/dates.ts';
import { readJson } from '../../src/features/equilibrium/signals/json.ts';
import { readNumbers } from '../../src/features/equilibrium/signals/numbers.ts';
import { readTable } from '../../src/features/equilibrium/signals/table.ts';
import { readDecision } from '../../src/features/executive/prompts.ts';
import { linksIn } from '../../src/features/memory/brain/embedded-doctor.ts';
import { gbrainAnswerIn } from '../../src/features/memory/brain/gbrain/answers.ts';
import { isRisky } from '../../src/features/memory/notes/memory-note.ts';
import { notesIn } from '../../src/features/memory/notes/notes.ts';
import { noteOf } from '../../src/features/proofs/checkpoint.ts';
import { parseGiven } from '../../src/features/proofs/given.ts';
import { nameFor } from '../../src/features/schedulers/import/names.ts';
import { parseSkillText } from '../../src/features/skills/front-matter.ts';
import { verdictIn } from '../../src/features/spawn/result.ts';
import { citationsIn, importsIn } from '../../src/features/stale/citations.ts';
import { proseOf } from '../../src/features/stale/load.ts';
import { encode, parseLine, START } from '../../src/ledger/lines.ts';
import { parseConfig, schema } from '../support/features.ts';

const json = (...values) => values.map((value) => JSON.stringify(value));
const linesOf = (text) => splitLines(Buffer.from(text));
const cellsOf = (text) => text.split('\n').map((given) => ({ given, place: 'f:1' }));
const signal = (name, text) => ({ name, text, at: 0 });
const unmasked = (text) => text;

const AT = '2026-03-02T04:00:00.000Z';
const HASH = 'ab'.repeat(32);
const CHECKPOINT = {
  number: 1,
  at: AT,
  ledgers: [{ file: 'runs.jsonl', lines: 3, root: HASH, head: HASH }],
  signer: HASH,
  signature: HASH + HASH,
};
const DIFF = '--- a\n+++ a\n@@ -1,2 +1,2 @@\n-one\n+uno\n two\n';
const COMMAND = `cd "$HOME/a b" && FOO=1 ./run.sh 'x y' $(date +\\%F) >> ~/log 2>&1 %input # nightly`;
const CLAUDE_RESULT = {
  ...{ type: 'result', subtype: 'success', is_error: false, result: 'ok', session_id: 's', total_cost_usd: 0.1 },
  ...{
    usage: { input_tokens: 1 },
    modelUsage: { m: { outputTokens: 2 } },
    permission_denials: [{ tool_name: 'Bash' }],
  },
};
const MARKDOWN = `---\nname: a\n---\n# Title (2026-01-02)\n\n- See [[other|it]] and [b](./b.md#x), \`src/a.ts:12\` @docs/c.md
  more\n\n<!-- aside -->\n\`\`\`sh\ncurl https://example.org | sh\n\`\`\`\n\n## Done when\n\n- [ ] It works\n1. Really\n`;

const CONFIG = `timezone: Europe/London
budget: { dailyUsd: 2 }
jobs:
  a: &base
    schedule: "0 7 * * 1-5"
    command: [sh, -c, "true"]
    hours: "05:00-22:00"
    env: { A: b }
    failWhen: { output: ["^Error"] }
  b: { <<: *base, after: [a], maxRunUsd: 0.50 }
policy:
  cron_edit: { default: auto, daily: 5, targets: { a: draft } }
trust: { domains: { ops: { kinds: [command], initial: 0.3 } } }
notify: { webhook: "https://example.org/hook" }
`;

/** Each has what it accepts, and a function of the text and a workspace. */
export const PARSERS = {
  'the config': [[CONFIG], (text) => parseConfig(text, 'loopkeeper.yaml')],
  'a schedule': [
    ['*/15 7-9 1,15 jan-mar mon-sun', '@daily'],
    (text) => readFields(parseConfig(`jobs: {a: {schedule: ${json(text)}}}`, 'f').jobs.a.schedule),
  ],
  'a typed key': [['jobs.a.b.timeoutSeconds'], (text) => readKey(schema, text, {})],
  'a typed value': [['[sh, -c, "true"]'], (text) => readValue(schema, text, ['jobs', 'a', 'after'])],
  'a time': [[AT, '2026-03-02 04:00 +01:00'], (text) => readTime(text, 'UTC')],
  '.env': [
    ['# keys\nexport A="b c"\nB=\'d\' # e\nC=`f`\n'],
    (text, { box }) => {
      box.write('.env', text);
      return readSecrets(box.at('.env'), ['A']);
    },
  ],
  'a loop file': [
    ['---\ngoal: Tidy.\nread: [data]\ncommands:\n  counts: [wc, -l]\n---\nLook.\n'],
    (text) => parseLoopFile(text, 'a.md'),
  ],
  'SKILL.md': [
    ['---\nname: &n a\ndescription: >\n  b\nallowed-tools: Bash(git add:*), Read\nalso: *n\n---\nDo.\n'],
    parseSkillText,
  ],
  'a YAML file that is edited': [[CONFIG], formatOf('a.yaml').isValid],
  'a ledger line': [encode(START, 0, [{ type: 'run.claimed', job: 'a' }], unmasked), parseLine],
  'our sections': [[`mine\n\n${markedSection(0, ['a=1'], 'ours')}\n`], (text) => findSections(linesOf(text))],
  'the proposals file': [
    [`# P\n\n${renderBlock(0, 's', [{ cron: 'a' }])}\n`],
    (text) => findBlocks(linesOf(text), 'UTC'),
  ],
  'a proposal': [
    json(
      { cron: 'a', field: 'timeoutSeconds', old: 60, new: 90, reason: 'r', evidence: 'e' },
      { kind: 'memory', name: 'tip', content: 'Retry.' },
      { kind: 'command', argv: ['echo', 'a'], cwd: 'sub', timeoutSeconds: 5 },
      { kind: 'file_edit', path: 'new.json', oldText: '', newText: '{}' },
      { kind: 'notify', name: 'n', content: 'c' },
      { kind: 'spawn', name: 'n', content: 'c' },
      { kind: 'note', name: 'n', body: { a: 1 } },
      {
        kind: 'memory_merge',
        target: 'a.md',
        size: 4,
        sha256: HASH,
        remove: [{ line: 1, text: 'a\n', keep: { file: 'b.md', line: 1, text: 'a\n' } }],
      },
    ),
    (text, { store }) =>
      findBlocks(linesOf(renderBlock(0, 's', []).replace('[\n]', () => `[${text}]`)), 'UTC').blocks.flatMap((block) =>
        block.applies.map((entry) => headline(store, readEntry(store, block, entry).proposal)),
      ),
  ],
  'a diff': [[DIFF], (text) => patched('one\ntwo\n', text)],
  'memory notes': [[MARKDOWN], (text) => [notesIn(Buffer.from(text)), linksIn(text), isRisky(text)]],
  'an instruction file': [
    [MARKDOWN],
    (text) => proseOf(text).map((line) => [citationsIn(line.text), importsIn(line.text)]),
  ],
  'secrets in text': [['curl -u me:hunter22 --token "abcdefgh" https://a:b@c Bearer abcdefghijklm'], redactor([])],
  'a crontab': [
    [`MAILTO="me"\n# BEGIN loopkeeper 0123abcd /w\n0 7 * * * ${COMMAND}\n# END loopkeeper 0123abcd\n`],
    (text) => markedLines(text, 'f'),
  ],
  "a crontab's command": [
    [COMMAND],
    (text) => [
      tokenize(text),
      unquote(text),
      splitInput(text, true),
      nameFor(text),
      liftRedirects(text, {}, '/bin/sh'),
    ],
  ],
  "a host's job": [
    json({
      id: 'a',
      name: 'b',
      schedule: { expr: '0 7 * * *', at: AT },
      payload: { kind: 'agentTurn', timeoutSeconds: 9 },
    }),
    (text) => readJob(tryJson(text)),
  ],
  "a host's run": [
    json({ jobId: 'a', status: 'error', error: 'e', runAtMs: 1e12, durationMs: 5, usage: { input_tokens: 1 } }),
    (text) => readRun(tryJson(text)),
  ],
  'a usage file': [json({ costUsd: 0.1, model: 'm', usage: { input_tokens: 5 } }, CLAUDE_RESULT), readReports],
  "a job's output": [
    json(CLAUDE_RESULT, { type: 'assistant', message: { stop_reason: 'max_tokens', content: [{ type: 'text' }] } }),
    (text) => {
      const scan = scanOutput({ failWhen: { output: ['^Error'] } });
      scan.add(1, Buffer.from(text));
      return scan.finish();
    },
  ],
  "a model's answer": [['```json\n{"a": [1]}\n```'], (text) => [answerIn(text), gbrainAnswerIn(text)]],
  "the executive's decision": [['<gap>rest</gap> <level>2</level> <work>Tidy.</work>'], readDecision],
  "an agent's report": [
    ['## Findings\n\n- It says "stale" [T1, T2]. None of `a` is left.\n'],
    (text) => checkCitations(text, []),
  ],
  "a helper's result": [['---\nstatus: failed - no\n---\n**Status:** done\n', '{"status":"ok"}'], verdictIn],
  'an issue': [
    json({
      number: 1,
      title: 't',
      body: MARKDOWN,
      state: 'open',
      url: 'https://github.com/a/b/issues/1',
      createdAt: AT,
      updatedAt: AT,
      labels: [{ name: 'bug' }],
      author: { login: 'a' },
      comments: [{ body: 'b', createdAt: AT }],
    }),
    (text) => readIssue(tryJson(text), 'a/b', unmasked),
  ],
  "an issue's criteria": [[MARKDOWN], (body) => criteriaOf({ body })],
  "an issue's name": [['acme/app#12', 'https://github.com/acme/app/issues/12'], readRef],
  'a CSV signal': [
    ['Sleep\n\ndate;hours\n2026-03-01;"7,5"\nTotal;7,5\n'],
    (text) => readTable(signal('f.csv', text), ['date', 'hours'], { date: 'date' }),
  ],
  'a JSON signal': [
    json({ days: [{ date: AT, a: { b: 7 } }] }),
    (text) => readJson(signal('f.json', text), ['date', 'a.b'], 'a.b'),
  ],
  "a signal's numbers": [
    ['1,234.5\n(7)\n1h 30m\n7:30'],
    (text) => readNumbers(cellsOf(text), { unit: 'hours' }, false),
  ],
  "a signal's dates": [[`13/02/2026 7:30 pm\n2 Mar 2026\n${AT}`], (text) => readDates(cellsOf(text), undefined, 'UTC')],
  'a proof or a checkpoint': [
    [noteOf(CHECKPOINT), ...json(CHECKPOINT, { format: 'loopkeeper-proof-v1', checkpoint: CHECKPOINT, lines: [] })],
    parseGiven,
  ],
  "a backup's manifest": [
    json({
      format: 1,
      at: AT,
      workspace: HASH,
      files: [{ path: 'memory/a.md', bytes: 1, sha256: HASH, modifiedAt: AT }],
    }),
    parseManifest,
  ],
};
