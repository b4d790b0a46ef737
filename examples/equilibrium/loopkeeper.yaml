# The eight dimensions that "loopkeeper equilibrium init" declares, and one equilibrium gate of each type.
# The inputs in signals/ are made up, and end on 2 March 2026:
#
#   loopkeeper equilibrium record --dry-run --json --home examples/equilibrium --at 2026-03-02T12:00

equilibrium:
  dimensions:
    sleep:
      file: signals/sleep.csv
      value: asleep
      unit: hours
      date: date
      take: mean
      lastDays: 3
      scale: { 5: 0, 7.5: 100 }
      weight: 20
      layer: physiological
      modes: { recovery: 1.5 }
      minThreshold: 60
      maxThreshold: 84
    training:
      file: signals/training.jsonl
      value: minutes
      unit: minutes
      date: start
      take: sum
      lastDays: 7
      scale: { 0: 0, 150: 100, 600: 100, 900: 50 } # too much scores low too
      maxAgeHours: 168
      weight: 10
      layer: physiological
      modes: { crunch: 0.5, recovery: 0.5 }
      minThreshold: 50
      maxThreshold: 90
    commitments:
      from: tasks
      weight: 15
      modes: { crunch: 1.5, vacation: 0.25 }
    inbox:
      file: signals/inbox.json
      value: unread
      unit: unread
      date: checked
      scale: { 10: 100, 100: 0 }
      maxAgeHours: 12
      weight: 10
      modes: { recovery: 0.5, vacation: 0 }
      cooldownHours: 2
    calendar:
      file: signals/calendar.csv
      value: length
      unit: hours
      date: start
      take: sum
      nextDays: 3
      scale: { 6: 100, 18: 0 }
      weight: 10
      modes: { vacation: 0 }
    relationships:
      file: signals/relationships.csv
      value: felt
      date: date
      take: mean
      lastDays: 14
      scale: { close: 100, fine: 70, distant: 30 }
      maxAgeHours: 336
      weight: 15
      layer: social
      modes: { crunch: 0.75, recovery: 1.5, vacation: 1.5 }
      cooldownHours: 12
    goals:
      file: signals/goals.json
      where: { status: active }
      value: pace # progress, as a percentage of where the plan would be by now
      unit: percent
      take: mean
      scale: { 0: 0, 100: 100 }
      maxAgeHours: 336
      weight: 10
      layer: growth
      modes: { crunch: 1.5, vacation: 0.25 }
    system_health:
      from: runs
      scale: { 50: 0, 100: 100 }
      weight: 10
      cooldownHours: 2

  gates:
    rest: { type: hard, dimension: sleep, below: 60, kinds: calendar_event, targets: "*intervals*" }
    busy: { type: soft, dimension: calendar, kinds: calendar_event }
    focus: { type: scope, dimension: goals, most: 3, kinds: note, targets: "goal*" }
    hush: { type: tempo, dimension: sleep, below: 40 }
    mend-first: { type: upgrade, dimension: system_health }
