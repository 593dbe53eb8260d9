// Memory for the Vercel AI SDK.

import type {
  GenerateTextEndEvent,
  Instructions,
  ModelMessage,
  PrepareStepFunction,
  StepResult,
  StopCondition,
  ToolSet,
} from "ai";
import { generateText, streamText, ToolLoopAgent } from "ai";
import { ReasoningBank, type Run, toJson } from "./bank.ts";
import { endedBy } from "./errors.ts";
import { type Options, type Result, Turn } from "./turn.ts";

export type { Options };

type Step = StepResult<ToolSet>;
type Prepare = PrepareStepFunction<ToolSet>;
type Callback<Event> = (event: Event) => unknown;

/** The settings that this adapter stands in front of. */
interface Hooks {
  prepareStep?: Prepare;
  stopWhen?: StopCondition<ToolSet> | StopCondition<ToolSet>[];
  onEnd?: Callback<GenerateTextEndEvent>;
  onFinish?: Callback<GenerateTextEndEvent>;
  onError?: Callback<{ error: unknown }>;
  onAbort?: Callback<unknown>;
}

export interface Memory {
  bank: ReasoningBank;
  generateText: typeof generateText;
  streamText: typeof streamText;
  /** The same agent, with memory in `generate` and `stream`. */
  agent<Agent extends Pick<ToolLoopAgent, "version">>(agent: Agent): Agent;
}

let defaultBank: ReasoningBank | undefined;

/** The SDK's own calls, with memory. It is cheap: call it for each request, with that request's `conversation`. */
export function withMemory(options: Options): Memory {
  if (!options.bank) defaultBank ??= new ReasoningBank();
  const bank = options.bank ?? (defaultBank as ReasoningBank);
  // The SDK's generic types pass through unchanged, so they are restored by the cast below.
  const generating = <T>(settings: Hooks, call: (settings: never) => Promise<T>) =>
    new Work(bank, options, settings).generate(call);
  const streaming = (settings: Hooks) => new Work(bank, options, settings).forStream() as never;
  return {
    bank,
    generateText: (settings: Hooks) => generating(settings, generateText),
    streamText: (settings: Hooks) => streamText(streaming(settings)),
    agent: (agent: ToolLoopAgent) =>
      Object.assign(Object.create(agent), {
        generate: (call: never) =>
          generating(agent.settings as Hooks, (told) => new ToolLoopAgent(told).generate(call)),
        stream: (call: never) => new ToolLoopAgent(streaming(agent.settings as Hooks)).stream(call),
      }),
  } as unknown as Memory;
}

/** One call of the SDK. */
class Work {
  readonly #bank: ReasoningBank;
  readonly #options: Options;
  readonly #theirs: Hooks;
  #turn: Turn | undefined;
  #history: ModelMessage[] = [];
  #done: { steps: Step[]; responseMessages: ModelMessage[] } = { steps: [], responseMessages: [] };
  #instructions: Instructions | undefined;
  #model: string | undefined;
  #failedStep = -1;

  constructor(bank: ReasoningBank, options: Options, theirs: Hooks) {
    this.#bank = bank;
    this.#options = options;
    this.#theirs = theirs;
  }

  async generate<T>(call: (settings: never) => Promise<T>): Promise<T> {
    try {
      return await call(this.#settings() as never);
    } catch (error) {
      await this.#record(endedBy(error));
      throw error;
    }
  }

  forStream(): Hooks {
    const { onError = ({ error }) => console.error(error), onAbort } = this.#theirs;
    return {
      ...this.#settings(),
      onError: async (event) => {
        this.#failedStep = this.#done.steps.length;
        await this.#record(endedBy(event.error));
        return onError(event);
      },
      onAbort: async (event) => {
        this.#failedStep = Number.POSITIVE_INFINITY;
        await this.#record({ aborted: true });
        return onAbort?.(event);
      },
    };
  }

  #settings(): Hooks {
    const { onFinish, onEnd = onFinish, ...rest } = this.#theirs;
    return {
      ...rest,
      prepareStep: (step) => this.#prepare(step),
      onEnd: async (event) => {
        // A stream also ends after an error, and after a retry that got past one.
        if (event.finishReason !== "error" && event.steps.length > this.#failedStep) {
          this.#done = event;
          await this.#record(
            (await isCutShort(event, this.#theirs))
              ? endedBy(new RangeError("The step limit was reached."))
              : {},
          );
        }
        return onEnd?.(event);
      },
    };
  }

  async #prepare(step: Parameters<Prepare>[0]): Promise<Awaited<ReturnType<Prepare>>> {
    this.#done = { steps: [...step.steps], responseMessages: [...step.responseMessages] };
    if (!this.#turn) {
      const said = step.initialMessages;
      const latest = Math.max(0, said.findLastIndex(isRequest));
      this.#history = this.#options.conversation ? said : said.slice(latest);
      this.#instructions = step.instructions;
      this.#turn = await Turn.begin(this.#bank, this.#options, said.filter(isRequest).map(textOf));
    }
    // Instructions stay for later steps, so the caller's own are kept apart from the memory.
    const prepared = await this.#theirs.prepareStep?.({ ...step, instructions: this.#instructions });
    this.#instructions = prepared?.instructions ?? prepared?.system ?? this.#instructions;
    const model = prepared?.model ?? step.model;
    this.#model = typeof model === "string" ? model : model.modelId;
    const memory = await this.#turn.prompt(resultsOf(step));
    return memory ? { ...prepared, instructions: told(this.#instructions, memory) } : prepared;
  }

  async #record(ending: Run): Promise<void> {
    const { steps, responseMessages } = this.#done;
    const sum = (side: "inputTokens" | "outputTokens") =>
      steps.reduce((total, { usage }) => total + (usage[side] ?? 0), 0);
    // A later turn that an outage stopped at once must not void the earlier ones.
    if (ending.aborted && !steps.length && this.#history.some(({ role }) => role === "assistant")) return;
    await this.#turn?.finish(
      { messages: [...this.#history, ...responseMessages], model: this.#model, ...ending },
      { input_tokens: sum("inputTokens"), output_tokens: sum("outputTokens") },
    );
  }
}

/** Whether a limit on the number of steps ended the work: a condition that as many blank steps meet too. */
async function isCutShort({ stoppedBy, steps }: GenerateTextEndEvent, { stopWhen }: Hooks): Promise<boolean> {
  if (stoppedBy !== "stop-condition" || steps.length === 1) return false;
  const blank = {
    steps: steps.map(() => ({ toolCalls: [], toolResults: [], content: [] }) as unknown as Step),
  };
  const answers = await Promise.allSettled(
    [stopWhen ?? (() => true)].flat().map(async (stops) => stops(blank)),
  );
  return answers.some((answer) => answer.status === "fulfilled" && answer.value);
}

function isRequest(message: ModelMessage): boolean {
  return message.role === "user";
}

function textOf({ content }: ModelMessage): string {
  return typeof content === "string"
    ? content
    : content.map((part) => (part.type === "text" ? part.text : "")).join("\n");
}

/** The last step's results, as the model is shown them. */
function resultsOf({ steps, responseMessages }: Parameters<Prepare>[0]): Result[] {
  const last = responseMessages.at(-1);
  return (last?.role === "tool" ? last.content : []).flatMap((part) => {
    if (part.type !== "tool-result" || !("value" in part.output)) return [];
    const { type, value } = part.output;
    const input = steps.at(-1)?.toolCalls.find(({ toolCallId }) => toolCallId === part.toolCallId)?.input;
    const text = typeof value === "string" ? value : (toJson(value) ?? "");
    return [{ name: part.toolName, input, text, failed: type.startsWith("error") }];
  });
}

function told(instructions: Instructions | undefined, memory: string): Instructions {
  if (!instructions) return memory;
  if (typeof instructions === "string") return `${instructions}\n\n${memory}`;
  return [instructions, { role: "system" as const, content: memory }].flat();
}
