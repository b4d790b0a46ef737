import { listed, paged, paging, resultPage } from '../../kit/api/paging.ts';
import { route } from '../../kit/api/route.ts';
import * as shape from '../../kit/api/shapes.ts';
import { number, text } from '../../kit/api/shapes.ts';
import * as is from '../../kit/fields.ts';
import { maybe } from '../../kit/fields.ts';
import { isClosed, TASK_STATES } from './ledger.ts';
import { tasksIn } from './queries.ts';
import { briefOf } from './view.ts';

export const TASK_ROUTES = [
  route('GET /executive/tasks', {
    summary: 'List the tasks, newest first',
    input: { ...paged, state: maybe('only those in this state (default: the open ones)', is.oneOf(TASK_STATES)) },
    gives: { ...shape.pageShape('tasks', { id: text, title: text, state: text }), total: number },
    reads(store, { input }) {
      const tasks = tasksIn(store, input.state ? [input.state] : TASK_STATES.filter((state) => !isClosed({ state })));
      const page = listed('tasks', resultPage(tasks.reverse(), paging(input)), ({ id }) => briefOf(store, id));
      return { ...page, total: tasks.length };
    },
  }),
];
