// What the app gives every command, for the tests that call the parts below it.
import { FEATURES as features } from '../../src/app/registry.ts';
import { parseConfig as parse } from '../../src/config/parse.ts';

export { features };

export const schema = await features.configSchema();

export const parseConfig = (source, file) => parse(source, file, schema);
