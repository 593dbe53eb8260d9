// Memory for one turn of a conversation, and its record. A conversation is one run, sent whole after each turn.

import type { Query, ReasoningBank, Recalled, Run, Waiting } from "./bank.ts";

export interface Options
  extends Waiting,
    Pick<Query, "agent" | "subject_id" | "task_id" | "k" | "examples" | "max_tokens"> {
  domain: string;
  /** By default, the one that REASONINGBANK_URL and REASONINGBANK_API_KEY name. */
  bank?: ReasoningBank;
  /** Your id for the conversation. With it, all turns make one run, which has it among its `refs`. */
  conversation?: string;
  version?: string;
}

/** What a tool gave. Unless it `failed`, the server reads the text. */
export interface Result {
  name: string;
  input: unknown;
  text: string;
  failed: boolean;
}

export interface Spent {
  input_tokens: number;
  output_tokens: number;
  duration_ms: number;
}

const MOST_CONVERSATIONS = 10_000;
const MOST_RESULT_CHARS = 8000;
/** What the earlier turns spent, of the conversations that this process has had from their start. */
const pasts = new Map<string, Spent>();

/** No method throws for the bank's sake: the agent goes on without memory. */
export class Turn {
  readonly #bank: ReasoningBank;
  readonly #options: Options;
  readonly #id: string;
  readonly #past: Spent | undefined;
  readonly #started = Date.now();
  readonly #recalled: Recalled[] = [];
  readonly #seen = new Set<string>();

  private constructor(bank: ReasoningBank, options: Options, id: string, isFirst: boolean) {
    this.#bank = bank;
    this.#options = options;
    this.#id = id;
    this.#past = isFirst ? { input_tokens: 0, output_tokens: 0, duration_ms: 0 } : pasts.get(id);
  }

  /** `requests` are the user's messages so far. The first is part of the run's id, so an id may be used again. */
  static async begin(bank: ReasoningBank, options: Options, requests: string[]): Promise<Turn> {
    const { conversation, domain, agent, k, examples, max_tokens } = options;
    const id = conversation
      ? `${conversation.slice(0, 150)}:${await digest([domain, agent, requests[0]])}`
      : crypto.randomUUID();
    const turn = new Turn(bank, options, id, !conversation || requests.length < 2);
    // Nothing was shown under a new id, so a mere "yes" needs the requests before it.
    const query =
      requests
        .slice(conversation ? -1 : 0)
        .join("\n")
        .trim() || "(no text)";
    // A holdout draws by task. Unless the caller names one, the conversation stands for it.
    const asked = { ...turn.#about(), task_id: options.task_id ?? id, k, examples, max_tokens, repeat: true };
    await turn.#keep(bank.retrieve(query, asked));
    return turn;
  }

  /** The memory for the next model call, given the results that came since the model last spoke. */
  async prompt(results: Result[]): Promise<string> {
    for (const { name, input, text, failed } of results) {
      const [first] = this.#recalled;
      if (!first || this.#recalled.some((each) => !each.available) || this.#seen.has(name + text)) continue;
      this.#seen.add(name + text);
      const given = input && typeof input === "object" && !Array.isArray(input) ? { ...input } : {};
      await this.#keep(this.#bank.onError(first, bothEnds(text), failed ? null : { name, arguments: given }));
    }
    return this.#recalled.flatMap((each) => each.prompt || []).join("\n");
  }

  /** Record the conversation. `tokens` are this turn's. */
  async finish(run: Run, tokens: Omit<Spent, "duration_ms">): Promise<void> {
    const { conversation, version, wait } = this.#options;
    const spent = this.#past && {
      input_tokens: this.#past.input_tokens + tokens.input_tokens,
      output_tokens: this.#past.output_tokens + tokens.output_tokens,
      duration_ms: this.#past.duration_ms + Date.now() - this.#started,
    };
    if (spent && conversation) remember(this.#id, spent);
    const { duration_ms, ...usage } = spent ?? {};
    const refs = conversation ? [conversation.slice(0, 150)] : [];
    await this.#bank
      .record(
        { ...this.#about(), version, refs, duration_ms, usage: spent?.input_tokens ? usage : null, ...run },
        { wait },
      )
      .catch((refusal) => this.#bank.warn(`ReasoningBank refused the run: ${refusal.message}`));
  }

  #about() {
    const { domain, agent, subject_id, task_id } = this.#options;
    return { domain, agent, subject_id, task_id, external_id: this.#id };
  }

  async #keep(recalling: Promise<Recalled>): Promise<void> {
    await recalling.then(
      (recalled) => this.#recalled.push(recalled),
      (refusal) =>
        this.#bank.warn(`ReasoningBank refused a request: ${refusal.message} Going on without memory.`),
    );
  }
}

function remember(id: string, spent: Spent): void {
  pasts.delete(id);
  pasts.set(id, spent);
  const [oldest] = pasts.keys();
  if (oldest && pasts.size > MOST_CONVERSATIONS) pasts.delete(oldest);
}

async function digest(value: unknown): Promise<string> {
  const hash = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(JSON.stringify(value)));
  return new DataView(hash).getBigUint64(0).toString(16);
}

function bothEnds(text: string): string {
  const half = MOST_RESULT_CHARS / 2;
  return text.length <= MOST_RESULT_CHARS ? text : `${text.slice(0, half)}\n[…]\n${text.slice(-half)}`;
}
