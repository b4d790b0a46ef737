import { actionJson } from '../actions/wording.ts';
import { alertJson } from '../alerts/json.ts';
import type { Status } from './status.ts';

export const statusJson = (status: Status): object => ({
  ...status,
  pending: status.pending.map((action) => actionJson(action, action.state)),
  alerts: status.alerts.map(alertJson),
});
