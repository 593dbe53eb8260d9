// The shop's agent, for tests/client/test_adapters.py. It answers each line of JSON on standard input with one.

import { createInterface } from "node:readline";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { isStepCount, type ModelMessage, ToolLoopAgent } from "ai";
import { withMemory } from "../src/ai.ts";
import { ReasoningBank } from "../src/index.ts";
import { instructions, tools } from "./shop.ts";

const [baseURL = ""] = process.argv.slice(2);
const model = createOpenAICompatible({ name: "mock", baseURL, apiKey: "dummy", includeUsage: true })("mock");
const bank = new ReasoningBank({ timeoutMs: 60_000 });
const histories = new Map<string, ModelMessage[]>();

async function say(line: string): Promise<string> {
  const { text, way, ...options } = JSON.parse(line);
  if (way === "flush") return String(await bank.flush());
  const memory = withMemory({ bank, ...options });
  const messages = [...(histories.get(options.conversation) ?? []), { role: "user" as const, content: text }];
  let failure: unknown;
  const settings = {
    ...{ model, instructions, tools, maxRetries: 0, stopWhen: isStepCount(6) },
    prepareStep: ({ stepNumber }: { stepNumber: number }) => {
      if (stepNumber && text.includes("torn")) throw new Error("The ledger is torn.");
      return {};
    },
  };
  const onError = ({ error }: { error: unknown }) => {
    failure = error;
  };
  const ways = {
    sync: () => memory.generateText({ ...settings, messages }),
    async: () => memory.agent(new ToolLoopAgent(settings)).generate({ messages }),
    stream: async () => {
      const result = memory.streamText({ ...settings, messages, onError });
      await result.consumeStream();
      if (failure) throw failure;
      return result;
    },
  };
  const result = await ways[way as keyof typeof ways]();
  if ((await result.finishReason) === "tool-calls") throw new Error("The step limit was reached.");
  histories.set(options.conversation, [...messages, ...(await result.responseMessages)]);
  return result.text;
}

for await (const line of createInterface(process.stdin)) {
  const answer = await say(line).then(
    (text) => ({ text }),
    (error) => ({ error: `${error.statusCode} ${error.message}` }),
  );
  console.log(JSON.stringify(answer));
}
