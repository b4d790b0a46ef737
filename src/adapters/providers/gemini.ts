// The Gemini API, which takes each key in camel case or with underscores.
import { amount, type Fields, fields, isRecord, items, scalarText } from '../../base/text.ts';
import { type Api, capAt, extractUnits, hasError } from './api.ts';

const PATH = /\/(?:tunedM|m)odels\/([^/]+?)(?::|%3A)(?:generateContent|streamGenerateContent)$/;

function configOf(body: Fields): { path: [string, string]; config: Fields; had: unknown } {
  const outer = isRecord(body.generation_config) ? 'generation_config' : 'generationConfig';
  const config = fields(body[outer]);
  const inner = 'max_output_tokens' in config ? 'max_output_tokens' : 'maxOutputTokens';
  return { path: [outer, inner], config, had: config[inner] };
}

export const gemini: Api = {
  path: PATH,
  longestReply: 65_536,

  read({ body, url }) {
    const { config, had } = configOf(body);
    const replies = amount(config.candidateCount ?? config.candidate_count);
    return { model: PATH.exec(url.pathname)?.[1] ?? '', outputTokens: amount(had), replies };
  },

  cap({ body }, tokens) {
    const { path, had } = configOf(body);
    const [edit, [outer, inner]] = [capAt(path, tokens, had), path];
    return [isRecord(body[outer]) ? edit : { ...edit, path: [outer], value: { [inner]: tokens } }];
  },

  telling: /"(?:usageMetadata|error|finishReason)"/,

  see(seen, event) {
    const candidates = items(event.candidates).map(fields);
    const queries = candidates.flatMap((each) => items(fields(each.groundingMetadata).webSearchQueries)).length;
    // Each chunk has the counts so far, so they are never added up.
    if (isRecord(event.usageMetadata)) seen.usage = event.usageMetadata;
    seen.model ??= scalarText(event.modelVersion);
    // Before Gemini 3, a prompt's searches were billed as one.
    if (queries > 0) seen.tools = { web_searches: /^gemini-[12]\./.test(seen.model ?? '') ? 1 : queries };
    seen.stopped ||=
      candidates.some(({ finishReason }) => finishReason) || 'blockReason' in fields(event.promptFeedback);
    seen.cut ||= candidates.some(({ finishReason }) => finishReason === 'MAX_TOKENS');
    seen.failed ??= hasError(event);
  },

  units: (usageMetadata, url) => extractUnits({ usageMetadata }, url, 'google', 'default'),

  errorBody: (message, code) => ({
    error: { code, message, status: code < 500 ? 'FAILED_PRECONDITION' : 'UNAVAILABLE' },
  }),
};
