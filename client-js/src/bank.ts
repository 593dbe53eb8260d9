import { endedBy, isPassing, Refused, Unavailable } from "./errors.ts";
import type { components } from "./openapi.ts";

type Schemas = components["schemas"];
export type Query = Omit<Schemas["Query"], "query">;
export type Run = Schemas["NewRun"];
export type Report = Schemas["LateReport"];
export type Trajectory = Schemas["TrajectoryOut"];

/** The memories for a task or an error. `prompt` is the text to inject, and is empty if there is none. */
export type Recalled = Schemas["RetrievalOut"] & {
  /** False if the server did not answer. */
  available: boolean;
  /** The options of this retrieval, which `onError` repeats. */
  asked: Query;
};

/** What became of a run or an outcome. `reply` is there if it was sent. */
export type Delivery<Reply> =
  { state: "sent"; reply: Reply } | { state: "queued" | "dropped"; reply?: never };

export interface Settings {
  /** By default REASONINGBANK_URL, or else http://127.0.0.1:8000. */
  url?: string;
  /** By default REASONINGBANK_API_KEY. */
  apiKey?: string;
  /** How long the server may take before that counts as an outage. By default 5,000. */
  timeoutMs?: number;
  /** By default `console.warn`. */
  warn?: (message: string) => void;
}

export interface Waiting {
  /** Seconds, up to 60, to wait for the verdict and the lessons. */
  wait?: number;
}

interface Letter {
  path: string;
  body: string;
  subject: string;
  failures?: number;
}

const MOST_QUEUED_CHARS = 32 * 1024 * 1024;
const CHARS_A_MILLISECOND = 250;
const MOST_FAILURES = 5;
const CATCH_UP_MS = 1000;

/** A connection to one bank. In an outage there is no memory, and reports wait in this object. */
export class ReasoningBank {
  readonly url: string;
  readonly warn: (message: string) => void;
  readonly #apiKey: string;
  readonly #timeoutMs: number;
  readonly #queue: Letter[] = [];
  #sending: Promise<void> | undefined;

  constructor({ url, apiKey, timeoutMs = 5000, warn = console.warn }: Settings = {}) {
    const variables = globalThis.process?.env ?? {};
    const address = url || variables.REASONINGBANK_URL || "http://127.0.0.1:8000";
    this.url = address.trim().replace(/(\/api\/v1)?\/*$/, "");
    if (!/^https?:\/\/./.test(this.url))
      throw new TypeError(`url must be like http://HOST:8000, not ${address}.`);
    this.#apiKey = (apiKey ?? variables.REASONINGBANK_API_KEY ?? "").trim();
    if (!/^[!-~]+$/.test(this.#apiKey)) {
      throw new Refused("Pass a key from `reasoningbank key create`, or set REASONINGBANK_API_KEY.");
    }
    this.#timeoutMs = timeoutMs;
    this.warn = warn;
  }

  /** The memories for a task. Record its run under the same `external_id`, or with `id` in `retrieval_ids`. */
  async retrieve(query: string, asked: Query = {}): Promise<Recalled> {
    try {
      const found = await this.#post<Schemas["RetrievalOut"]>("retrieve", toJson({ ...asked, query }));
      await this.#catchUp(CATCH_UP_MS);
      return { ...found, available: true, asked };
    } catch (error) {
      if (!(error instanceof Unavailable)) throw error;
      this.warn(`${error.message} Going on without memory.`);
      return { ...nothing(asked), available: false };
    }
  }

  /** The lessons for an error met during the task. With `resultOf`, the server first decides if it is one. */
  async onError(recalled: Recalled, error: unknown, resultOf?: Query["result_of"]): Promise<Recalled> {
    const { k, kind, tags, examples, max_tokens, repeat, ...same } = recalled.asked;
    const text = error instanceof Error ? error.message : String(error);
    return text.trim()
      ? this.retrieve(text, { ...same, trigger: "error", result_of: resultOf })
      : nothing(same);
  }

  /** Report a run. The same `external_id` replaces it. */
  record(run: Run, { wait }: Waiting = {}): Promise<Delivery<Trajectory>> {
    const external_id = run.external_id || crypto.randomUUID();
    const letter = { path: "trajectories", body: toJson({ ...run, external_id }), subject: external_id };
    return this.#deliver(letter, wait);
  }

  /** Say how a run ended, by its `external_id` or a `ref`, at any time before or after it is recorded. */
  report(report: Report): Promise<Delivery<Schemas["LateVerdictOut"]>> {
    return this.#deliver({
      path: "verdicts",
      body: toJson(report),
      subject: report.external_id || `${report.ref}`,
    });
  }

  /** Retrieve, let `execute` work, and record what it returns. If it throws, that is recorded and goes on. */
  async runTask(
    task: string,
    execute: (recalled: Recalled) => Run | Promise<Run>,
    { wait, ...asked }: Query & Waiting = {},
  ): Promise<Delivery<Trajectory>> {
    const { domain, agent, task_id, subject_id, external_id = crypto.randomUUID() } = asked;
    const about = { task, domain, agent, task_id, subject_id, external_id };
    const recalled = await this.retrieve(task, { ...asked, external_id });
    const started = Date.now();
    const record = (run: Run) =>
      this.record({ ...about, duration_ms: Date.now() - started, ...run }, { wait });
    let run: Run;
    try {
      run = await execute(recalled);
    } catch (error) {
      const ending = endedBy(error);
      await record({ log: `The agent stopped with ${ending.feedback}`, ...ending }).catch((refusal) =>
        this.warn(`The failed run was refused: ${refusal.message}`),
      );
      throw error;
    }
    return record(run);
  }

  /** Send what is queued, and say how many requests still wait. Other calls do a little of this too. */
  async flush(): Promise<number> {
    await this.#sending;
    await this.#catchUp(Number.POSITIVE_INFINITY);
    return this.#queue.length;
  }

  async #deliver<Reply>(letter: Letter, wait = 0): Promise<Delivery<Reply>> {
    // An older letter on the same subject would undo this one if it came second.
    const isBehind = () => this.#queue.some(({ subject }) => subject === letter.subject);
    try {
      if (isBehind()) await this.#catchUp(CATCH_UP_MS);
      if (isBehind()) throw new Unavailable("An earlier report on this run is still waiting.");
      const reply = await this.#post<Reply>(letter.path, letter.body, wait);
      await this.#catchUp(CATCH_UP_MS);
      return { state: "sent", reply };
    } catch (error) {
      if (!(error instanceof Unavailable)) throw error;
      const fits = this.#queue.reduce((sum, { body }) => sum + body.length, 0) < MOST_QUEUED_CHARS;
      if (fits) this.#queue.push(letter);
      const fate = fits ? "is queued, and will be sent later" : "is lost, as the queue is full";
      this.warn(`${error.message} The report on ${letter.subject} ${fate}.`);
      return { state: fits ? "queued" : "dropped" };
    }
  }

  async #catchUp(milliseconds: number): Promise<void> {
    if (this.#sending || !this.#queue.length) return;
    this.#sending = this.#sendQueued(Date.now() + milliseconds);
    await this.#sending;
    this.#sending = undefined;
  }

  async #sendQueued(deadline: number): Promise<void> {
    for (let letter = this.#queue[0]; letter && Date.now() < deadline; letter = this.#queue[0]) {
      try {
        await this.#post(letter.path, letter.body);
      } catch (error) {
        // A 500 may be this one letter's doing, and must not hold up the others for ever.
        if (error instanceof Unavailable && error.status === 500)
          letter.failures = (letter.failures ?? 0) + 1;
        if (error instanceof Unavailable && (letter.failures ?? 0) < MOST_FAILURES) return;
        this.warn(`The queued report on ${letter.subject} is lost: ${(error as Error).message}`);
      }
      this.#queue.shift();
    }
  }

  async #post<Reply>(path: string, body: string, wait = 0): Promise<Reply> {
    const seconds = Math.min(wait, 60);
    const response = await fetch(`${this.url}/api/v1/${path}${seconds ? `?wait=${seconds}` : ""}`, {
      method: "POST",
      headers: { Authorization: `Bearer ${this.#apiKey}`, "Content-Type": "application/json" },
      body,
      signal: AbortSignal.timeout(
        Math.ceil(this.#timeoutMs + 1000 * seconds + body.length / CHARS_A_MILLISECOND),
      ),
    }).catch((error) => {
      throw new Unavailable(`ReasoningBank at ${this.url} did not answer: ${error.message}.`);
    });
    const reply = (await response.json().catch(() => null)) as { detail?: string; code?: string } | null;
    if (response.ok && reply && typeof reply === "object") return reply as Reply;
    const detail = reply?.detail ?? `${this.url} answered ${response.status}, and not as ReasoningBank does.`;
    throw new (response.ok || isPassing(response.status) ? Unavailable : Refused)(
      detail,
      response.status,
      reply?.code,
    );
  }
}

function nothing(asked: Query): Recalled {
  return { id: null, holdout: false, prompt: "", memories: [], examples: [], available: true, asked };
}

/** Images and files are left out: the server keeps only a mark for each. */
export function toJson(value: unknown): string {
  return JSON.stringify(value, function (this: Record<string, unknown>, key, item) {
    if (ArrayBuffer.isView(this[key]) || item instanceof ArrayBuffer) return "";
    return typeof item === "bigint" ? String(item) : item;
  });
}
