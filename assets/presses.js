// One press does one thing. A page changes within the time of a double click, so the second half of one would land on
// the same button again, or on the next card's, unread.

const HOLD_MS = 800;

/** How far a hand or a finger strays between two presses. */
const STRAY_PX = 12;

const timers = new WeakMap();
let pointer;
let pressedButton = false;

function release(button) {
  clearTimeout(timers.get(button));
  button.ariaDisabled = null;
}

/** Not `disabled`, which would take the focus away. */
function hold(button) {
  release(button);
  button.ariaDisabled = 'true';
  timers.set(
    button,
    setTimeout(() => release(button), HOLD_MS),
  );
}

export function holdButtons(form) {
  for (const button of form.querySelectorAll('button')) hold(button);
}

function buttonsAtPointer() {
  if (!pointer) return [];
  const { x, y } = pointer;
  const distance = (button) => {
    const { left, right, top, bottom } = button.getBoundingClientRect();
    return Math.max(left - x, x - right, top - y, y - bottom);
  };
  return [...document.querySelectorAll('main button')].filter((button) => distance(button) <= STRAY_PX);
}

/** Runs `change`, and holds the buttons that it has brought under the pointer. */
export function holdingArrivals(change) {
  const placeOf = (button) => JSON.stringify(button.getBoundingClientRect());
  const before = new Map(buttonsAtPointer().map((button) => [button, placeOf(button)]));
  change();
  for (const button of buttonsAtPointer()) if (before.get(button) !== placeOf(button)) hold(button);
}

export function guardPresses() {
  for (const type of ['pointermove', 'pointerdown']) {
    document.addEventListener(type, ({ clientX, clientY }) => {
      pointer = { x: clientX, y: clientY };
    });
  }
  document.addEventListener('click', (event) => {
    const button = event.target.closest('button');
    if (event.detail <= 1) pressedButton = button !== null;
    if (button?.ariaDisabled || (event.detail > 1 && pressedButton)) event.preventDefault();
  });
  document.addEventListener('keydown', (event) => {
    if (event.repeat && event.key === 'Enter' && event.target.matches('button, input')) event.preventDefault();
  });
  // After typing, a press is a new one.
  document.addEventListener('input', ({ target }) => {
    for (const button of target.form?.querySelectorAll('button') ?? []) release(button);
  });
}
