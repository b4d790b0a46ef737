# The workspace of `npm start`. It is copied to the checkout's root once, and is yours to edit there.
budget: { dailyUsd: 2 }
skills: { dirs: [examples/skills] }

jobs:
  inventory:
    schedule: "0 * * * *"
    command: sh examples/jobs/inventory.sh
    timeoutSeconds: 30
    mustUpdate: memory/inventory.md

  inbox:
    schedule: "*/10 * * * *"
    command: sh examples/jobs/inbox.sh
    idleWhen: { output: ^Nothing in the inbox }

  digest:
    schedule: "0 7 * * *"
    command: sh examples/jobs/digest.sh
    timeoutSeconds: 1 # too little, on purpose
    mustUpdate: memory/digest.md

policy:
  cron_edit: { daily: 100 } # the default of 5 would allow five tours a day
