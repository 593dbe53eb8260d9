/** `status` is the HTTP status, or 0 without one. `code` is the server's stable name for the cause. */
export class ReasoningBankError extends Error {
  readonly status: number;
  readonly code: string;

  constructor(detail: string, status = 0, code = "") {
    super(detail);
    this.name = new.target.name;
    this.status = status;
    this.code = code;
  }
}

/** The server is down, slow or overloaded. The client warns of it, and goes on. */
export class Unavailable extends ReasoningBankError {}

/** The request or the key is wrong, and trying again will not help. */
export class Refused extends ReasoningBankError {}

const OUTAGE_NAME = /Abort|Timeout|Connect|RateLimit|Overloaded|Unavailable/;
const OUTAGE_CODE = /^(ECONN|ETIMEDOUT|ENOTFOUND|EAI_AGAIN|UND_ERR)/;
const MOST_CAUSES = 10;

export function isPassing(status: number): boolean {
  return status === 408 || status === 429 || status >= 500;
}

/** Whether the error, or one that caused it, is a rate limit, a server's error, a timeout or a cancellation. */
export function isOutage(error: unknown, depth = 0): boolean {
  if (typeof error !== "object" || !error || depth === MOST_CAUSES) return false;
  const { name, code, status, statusCode, cause, lastError } = error as Record<string, unknown>;
  const answered = statusCode ?? status;
  if (typeof answered === "number" && answered >= 400) return isPassing(answered);
  return (
    OUTAGE_NAME.test(`${name}`) || OUTAGE_CODE.test(`${code}`) || isOutage(lastError ?? cause, depth + 1)
  );
}

/** The fields of a run that ended with this error. */
export function endedBy(error: unknown) {
  const said = error instanceof Error ? `${error.name}: ${error.message}` : `Error: ${JSON.stringify(error)}`;
  const feedback = said.slice(0, 8000);
  return isOutage(error) ? { aborted: true, feedback } : { outcome: "failure" as const, feedback };
}
