// A traced conversation of the shop's agent, for tests/client/test_instrumentations.py.

import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { OpenTelemetry } from "@ai-sdk/otel";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { detectResources, envDetector } from "@opentelemetry/resources";
import { BatchSpanProcessor, NodeTracerProvider } from "@opentelemetry/sdk-trace-node";
import * as ai from "ai";
import * as ai6 from "ai6";
import * as provider2 from "openai-compatible2";
import { instructions, tools } from "./shop.ts";

const [release, baseURL = "", ...requests] = process.argv.slice(2);
const chat = `${process.env.CHAT}`;
const resource = detectResources({ detectors: [envDetector] });
const tracing = new NodeTracerProvider({
  resource,
  spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())],
});
tracing.register();
const connection = { name: "mock", baseURL, apiKey: "dummy" };
const messages: ai.ModelMessage[] = [];

for (const content of requests) {
  messages.push({ role: "user", content });
  if (release === "vercel-6") {
    const { response } = await ai6.generateText({
      model: provider2.createOpenAICompatible(connection)("mock"),
      ...{
        system: instructions,
        tools: tools as unknown as ai6.ToolSet,
        messages: messages as never,
        stopWhen: ai6.stepCountIs(6),
      },
      experimental_telemetry: { isEnabled: true, metadata: { sessionId: chat } },
    });
    messages.push(...(response.messages as ai.ModelMessage[]));
  } else {
    const { responseMessages } = await ai.generateText({
      model: createOpenAICompatible(connection)("mock"),
      ...{ instructions, tools, messages, stopWhen: ai.isStepCount(6), runtimeContext: { sessionId: chat } },
      telemetry: {
        integrations: new OpenTelemetry({ runtimeContext: true }) as ai.Telemetry,
        includeRuntimeContext: { sessionId: true },
      },
    });
    messages.push(...responseMessages);
  }
  await tracing.forceFlush();
}
await tracing.shutdown();
