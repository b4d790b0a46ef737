// Not a command: a wrapper starts this when its job first calls the meter.
import { runMeter } from '../../runs/meter/process.ts';

runMeter();
