// The OpenAPI 3.1 document, whose schemas are JSON Schema as zod writes it.
import * as z from 'zod/mini';
import { version } from '../../../package.json';
import { groupBy } from '../../base/lists.ts';
import { API } from '../../kit/api/failure.ts';
import { PARAMETER, type Route } from '../../kit/api/route.ts';
import { failure } from '../../kit/api/shapes.ts';

const asJson = (schema: object): object => ({ 'application/json': { schema } });

function response(description: string, shape: z.core.$ZodShape): object {
  const { $schema: _dialect, ...schema } = z.toJSONSchema(z.looseObject(shape));
  return { description, content: asJson(schema) };
}

function responses({ gives, launches }: Route): object {
  const otherwise = { default: { $ref: '#/components/responses/Failure' } };
  if (!launches) return { 200: response('Done', gives), ...otherwise };
  const skipped = z.partial(z.object(gives)).shape;
  return {
    202: response('It has started, or is kept for later', gives),
    409: response('It was refused, and nothing was kept', { ...skipped, ...failure }),
    ...otherwise,
  };
}

function requestBody({ rawBody, fieldsIn, fields }: Route): object | undefined {
  if (rawBody) return { required: true, content: { 'text/plain': { schema: { type: 'string' } }, ...asJson({}) } };
  const schema = fields.inputSchema();
  if (fieldsIn === 'query' || Object.keys(schema.properties).length === 0) return undefined;
  return { required: Boolean(schema.required?.length), content: asJson(schema) };
}

function parameters({ path, fieldsIn, fields }: Route): object[] {
  const { properties, required = [] } = fields.inputSchema();
  return [
    ...[...path.matchAll(PARAMETER)].map(([, name]) => ({
      name,
      in: 'path',
      required: true,
      schema: { type: 'string' },
    })),
    ...Object.entries(fieldsIn === 'query' ? properties : {}).map(([name, { description, ...schema }]) => ({
      ...{ name, in: 'query', required: required.includes(name) },
      ...{ description, schema },
    })),
  ];
}

/** `GET /runs/{id}/log` is `getRunsByIdLog`. */
const operationId = ({ method, path }: Route): string =>
  method.toLowerCase() + path.replace(PARAMETER, 'by-$1').replace(/\W(\w)/g, (_, letter) => letter.toUpperCase());

const operationOf = (route: Route): object => ({
  operationId: operationId(route),
  summary: route.summary,
  tags: route.path.match(/\w+/),
  parameters: parameters(route),
  requestBody: requestBody(route),
  responses: responses(route),
});

export function openApiDocument(routes: readonly Route[]): object {
  const paths = [...groupBy(routes, ({ path }) => path)].map(([path, each]) => [
    path,
    Object.fromEntries(each.map((route) => [route.method.toLowerCase(), operationOf(route)])),
  ]);
  return {
    openapi: '3.1.0',
    info: { title: 'loopkeeper', version },
    servers: [{ url: API }],
    security: [{ token: [] }],
    paths: Object.fromEntries(paths),
    components: {
      securitySchemes: { token: { type: 'http', scheme: 'bearer', description: 'From "loopkeeper tokens add NAME".' } },
      responses: { Failure: response('The message and the exit code that the command would give', failure) },
    },
  };
}
