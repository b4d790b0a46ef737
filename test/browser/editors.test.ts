import { expect, test } from 'vitest';
import { sandbox, until } from '../support/sandbox.ts';
import { useChromium, visit } from './visit.ts';

useChromium();

const FILE = 'memory/work-context.md';
const config = (dailyUsd) => `budget: { dailyUsd: ${dailyUsd} }\n`;

async function editing() {
  const box = sandbox({ 'loopkeeper.yaml': config(50), [FILE]: '- old\n' });
  const tab = await visit(box, '/executive');
  const { page } = tab;
  await page.getByText('Work context: the list').click();
  await page.getByText('Config: its schedule').click();
  const save = (form) => page.locator(`#edit-${form}`).getByRole('button', { name: 'Save' }).click();
  const [text, budget] = [page.locator('#edit-work-context textarea'), page.getByLabel('$ a day, all jobs')];
  return { ...tab, box, save, text, budget };
}

test('after a link and Back, the typed text is there with its own version, and the newer text is beside it', async () => {
  const { box, page, text, budget, save, sees, press, trouble } = await editing();
  await text.fill('- old\n- mine\n');
  await budget.fill('40');
  await page.getByRole('link', { name: 'Spend' }).click();
  await sees('h1', 'Spend');
  box.write(FILE, '- old\n- <b>newer</b>\n');
  box.write('loopkeeper.yaml', config(2));
  await page.goBack();
  await save('work-context');
  await sees('#edit-work-context output', 'nothing was saved');
  await save('config');
  await sees('#edit-config output', 'nothing was saved');
  expect([box.read(FILE), box.read('loopkeeper.yaml')]).toEqual(['- old\n- <b>newer</b>\n', config(2)]);
  expect([await text.inputValue(), await budget.inputValue()]).toEqual(['- old\n- mine\n', '40']);
  expect(await page.locator('.conflict pre').allTextContents()).toEqual([
    '- old\n- <b>newer</b>\n',
    '$ a day, all jobs: 2 (was 50)',
  ]);

  await page.locator('#edit-config').getByRole('button', { name: 'Discard mine' }).click();
  await until(async () => (await budget.inputValue()) === '2');
  await text.fill('- merged\n');
  box.write(FILE, '- newest\n');
  await press('Overwrite it with mine');
  await sees('.conflict pre', 'newest');
  expect(box.read(FILE)).toBe('- newest\n');
  await press('Overwrite it with mine');
  await sees('#toast', 'is saved');
  await page.reload();
  expect([box.read(FILE), await page.locator('.conflict').count(), trouble]).toEqual(['- merged\n', 0, []]);
});

test('a work context in which a character was typed and deleted follows the file', async () => {
  const { box, text, save, sees, refresh } = await editing();
  await text.press('x');
  await text.press('Backspace');
  box.write(FILE, '- old\n- newer\n');
  await refresh();
  expect(await text.inputValue()).toBe('- old\n- newer\n');
  await save('work-context');
  await sees('#toast', 'is saved');
  expect(box.read(FILE)).toBe('- old\n- newer\n');
});

test('a budget in which a digit was typed and deleted is not put back by a save of another field', async () => {
  const { box, page, budget, save, sees, refresh } = await editing();
  await budget.press('1');
  await budget.press('Backspace');
  box.write('loopkeeper.yaml', config(2));
  await refresh();
  await page.getByLabel('Minutes between').fill('45');
  await save('config');
  await sees('#toast', 'is saved');
  expect([await budget.inputValue(), box.read('loopkeeper.yaml')]).toEqual([
    '2',
    expect.stringMatching(/dailyUsd: 2 .*intervalMinutes: 45/s),
  ]);
});

test('what is typed during a save is kept, and can be saved next', async () => {
  const { box, page, text, save, sees, press, refresh } = await editing();
  let typeMore = () => text.pressSequentially('- two');
  await page.route('**/api/v1/**', async (route) => {
    await typeMore();
    await route.continue();
  });
  await text.fill('- one\n');
  await save('work-context');
  await sees('#toast', 'is saved');
  await refresh();
  expect([box.read(FILE), await text.inputValue()]).toEqual(['- one\n', '- one\n- two']);

  typeMore = () => {};
  await save('work-context');
  await until(() => box.read(FILE) === '- one\n- two');

  const directive = page.getByLabel('A standing instruction');
  typeMore = () => directive.pressSequentially(' Be kind');
  await directive.fill('Be brief.');
  await press('Add');
  await sees('#directives li', 'Be brief.');
  expect(await directive.inputValue()).toBe('Be kind');
});
