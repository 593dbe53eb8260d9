export type { Delivery, Query, Recalled, Report, Run, Settings, Trajectory, Waiting } from "./bank.ts";
export { ReasoningBank } from "./bank.ts";
export { ReasoningBankError, Refused } from "./errors.ts";
