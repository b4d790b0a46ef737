// OpenAI's embeddings, which have a prompt and no reply to cap.
import { amount, isRecord, scalarText } from '../../base/text.ts';
import type { Api } from './api.ts';
import { chatCompletions } from './openai.ts';

export const embeddings: Api = {
  path: /\/embeddings$/,
  longestReply: 0,
  read: ({ body }) => ({ model: scalarText(body.model) ?? '', outputTokens: 0 }),
  cap: () => [],
  telling: /"usage"/,

  see(seen, { usage, model }) {
    if (isRecord(usage)) Object.assign(seen, { usage, model: scalarText(model) });
  },

  units: (usage) => ({ input_tokens: amount(usage.prompt_tokens) ?? amount(usage.total_tokens) ?? 0 }),
  errorBody: chatCompletions.errorBody,
};
