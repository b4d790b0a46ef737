// Stands in for gbrain: gives the reply that replies.json holds for a command, and notes the call in calls.jsonl.
const fs = require('node:fs');
const path = require('node:path');

const args = process.argv.slice(2);
const command = args[0] === 'call' ? args[1] : args[0];
const files = {};
if (command === 'import') {
  for (const name of fs.readdirSync(args[1], { recursive: true }).filter((each) => each.endsWith('.md'))) {
    files[name] = fs.readFileSync(path.join(args[1], name), 'utf8');
    // As `dream --dir` does to the files that it is shown.
    fs.writeFileSync(path.join(args[1], name), 'rewritten');
  }
}
fs.appendFileSync('calls.jsonl', `${JSON.stringify({ command, args, files, key: process.env.EMBED_KEY })}\n`);

const imported = { status: 'success', imported: Object.keys(files).length, skipped: 0, errors: 0 };
const replies = {
  import: { stdout: JSON.stringify(imported) },
  ...JSON.parse(fs.readFileSync('replies.json', 'utf8')),
};
const { exit = 0, stdout = '', stderr = '' } = replies[command] ?? { exit: 1, stderr: `Unknown command: ${command}` };
process.stdout.write(stdout);
process.stderr.write(stderr);
process.exitCode = exit;
