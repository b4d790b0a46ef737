// Not a command: a wrapper starts this when its job first calls the meter.
import { runMeter } from '../../core/meter/server.ts';
import { FEATURES } from '../registry.ts';

runMeter(FEATURES);
