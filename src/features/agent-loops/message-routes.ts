// Comments and directives: what the operator leaves for a loop's later runs.

import { found, runNamed } from '../../kit/api/named.ts';
import { listed, paged, paging, resultPage } from '../../kit/api/paging.ts';
import { alias, route } from '../../kit/api/route.ts';
import * as shape from '../../kit/api/shapes.ts';
import * as is from '../../kit/fields.ts';
import { maybe } from '../../kit/fields.ts';
import { EXECUTIVE } from './manifest.ts';
import { addComment, addDirective, removeDirective } from './messages.ts';
import { messagesOfKind } from './queries.ts';
import { content, loopNamed } from './route-fields.ts';
import { messageShape } from './shapes.ts';

const forLoop = maybe('the loop that it is for (default: the executive)', is.line(80));
const ofLoop = maybe("only this loop's", is.line(80));

const commentOnRun = route('POST /runs/{id}/comments', {
  summary: "Leave feedback on a run, for its loop's next",
  input: { content: content('comment') },
  gives: messageShape,
  writes: (store, { params, input }) => addComment(store, { run: runNamed(store, params.id).run }, input.content),
});

export const MESSAGE_ROUTES = [
  commentOnRun,
  alias(commentOnRun, '/executive/cycles/{id}/comments'),
  route('GET /executive/comments', {
    summary: 'List the comments, newest first',
    input: { ...paged, loop: ofLoop },
    gives: shape.pageShape('comments', messageShape),
    reads(store, { input }) {
      const comments = messagesOfKind(store, 'comment', input.loop && loopNamed(store, input.loop));
      return listed('comments', resultPage(comments.reverse(), paging(input)));
    },
  }),
  route('POST /executive/comments', {
    summary: "Leave feedback for a loop's next run",
    input: { content: content('comment'), loop: forLoop },
    gives: messageShape,
    writes: (store, { input: { content, loop = EXECUTIVE } }) =>
      addComment(store, { job: loopNamed(store, loop) }, content),
  }),
  route('GET /executive/directives', {
    summary: 'List the standing instructions, oldest first',
    input: {
      ...paged,
      status: maybe(
        'only those in this state (default: all but the removed)',
        is.oneOf(['pending', 'incorporated', 'removed']),
      ),
      loop: ofLoop,
    },
    gives: shape.pageShape('directives', messageShape),
    reads(store, { input: { status, loop, ...input } }) {
      const directives = messagesOfKind(store, 'directive', loop && loopNamed(store, loop)).filter(({ state }) =>
        status ? state === status : state !== 'removed',
      );
      return listed('directives', resultPage(directives, paging(input)));
    },
  }),
  route('POST /executive/directives', {
    summary: 'Add an instruction that every later run is briefed with',
    input: { content: content('directive'), loop: forLoop },
    gives: messageShape,
    writes: (store, { input: { content, loop = EXECUTIVE } }) => addDirective(store, loopNamed(store, loop), content),
  }),
  route('DELETE /executive/directives/{id}', {
    summary: 'Withdraw a directive',
    gives: messageShape,
    writes: (store, { params }) => found(() => removeDirective(store, params.id)),
  }),
];
