// Made by `make js-types` from the server's OpenAPI document.

export type paths = Record<string, never>;
export type webhooks = Record<string, never>;
export interface components {
    schemas: {
        /** RetrievalOut */
        RetrievalOut: {
            /**
             * Id
             * @description The receipt; null in a preview.
             */
            id: string | null;
            /** Holdout */
            holdout: boolean;
            /**
             * Prompt
             * @description The text to inject; empty if there is none.
             */
            prompt: string;
            /** Memories */
            memories: components["schemas"]["ServedMemory"][];
            /** Examples */
            examples: components["schemas"]["ExampleOut"][];
        };
        /** ServedMemory */
        ServedMemory: {
            /**
             * Id
             * Format: uuid
             */
            id: string;
            /**
             * Kind
             * @enum {string}
             */
            kind: "strategy" | "guardrail" | "reflection" | "example";
            /** Title */
            title: string;
            /** Description */
            description: string;
            /** Content */
            content: string;
            /** Context */
            context: string;
            /**
             * Evidence
             * @description A rule-made lesson's present counts; served after its content.
             */
            evidence: string;
            /** Domain */
            domain: string;
            /** Agent */
            agent: string;
            /** Tags */
            tags: string[];
            /**
             * Status
             * @enum {string}
             */
            status: "pending" | "active" | "merged" | "retired";
            /** Merged Into */
            merged_into: string | null;
            /** Retired Reason */
            retired_reason: string;
            /**
             * Origin
             * @enum {string}
             */
            origin: "person" | "agent" | "llm" | "rule";
            /**
             * Hold Reason
             * @description Why the bank holds it for approval, or held it; else empty.
             */
            hold_reason: string;
            /** Pinned */
            pinned: boolean;
            /**
             * Always
             * @description It is served for every task in its domain, outside k.
             */
            always: boolean;
            /** Approved */
            approved: boolean;
            /** Revision */
            revision: number;
            /**
             * Created At
             * Format: date-time
             */
            created_at: string;
            /**
             * Updated At
             * Format: date-time
             */
            updated_at: string;
            /** Confidence */
            confidence: number;
            /** Harmful */
            harmful: boolean;
            /** Usage Count */
            usage_count: number;
            /** Source Count */
            source_count: number;
            effectiveness: components["schemas"]["Effectiveness"];
            /** Score */
            score: number;
            /** Disputed */
            disputed: boolean;
            factors: components["schemas"]["FactorsOut"];
        };
        /** Effectiveness */
        Effectiveness: {
            /** Score */
            score: number;
            /** Low */
            low: number;
            /** High */
            high: number;
            /** Successes */
            successes: number;
            /** Failures */
            failures: number;
        };
        /** FactorsOut */
        FactorsOut: {
            /** Relevance */
            relevance: number;
            /** Recency */
            recency: number;
            /** Confidence */
            confidence: number;
        };
        /** ExampleOut */
        ExampleOut: {
            /**
             * Id
             * Format: uuid
             * @description The routes of a memory take it, to show, approve or retire the example.
             */
            id: string;
            /**
             * Trajectory Id
             * Format: uuid
             */
            trajectory_id: string;
            /** Task */
            task: string;
            /** Text */
            text: string;
            /** Relevance */
            relevance: number;
        };
        /** Problem */
        Problem: {
            /** Code */
            code: string;
            /** Detail */
            detail: string;
        };
        /** Query */
        Query: {
            /** Query */
            query: string;
            /**
             * Domain
             * @default
             */
            domain?: string;
            /**
             * Scope
             * @default family
             * @enum {string}
             */
            scope?: "family" | "domain" | "bank";
            /**
             * Agent
             * @description Who asks.
             * @default
             */
            agent?: string;
            /**
             * From Agent
             * @description Only lessons that came from this agent.
             * @default
             */
            from_agent?: string;
            /** Kind */
            kind?: ("strategy" | "guardrail" | "reflection" | "example") | null;
            /**
             * Tags
             * @description Only lessons that have all of these.
             * @default []
             */
            tags?: string[];
            /**
             * Task Id
             * @default
             */
            task_id?: string;
            /**
             * External Id
             * @description The id that this conversation's run will have.
             * @default
             */
            external_id?: string;
            /**
             * Subject Id
             * @default
             */
            subject_id?: string;
            /**
             * Matts Id
             * @description In sequence, the earlier attempts' lessons come first.
             */
            matts_id?: string | null;
            /**
             * Trigger
             * @default task
             * @enum {string}
             */
            trigger?: "task" | "error";
            /** @description `query` is this call's result. Unless it is an error, there is no lesson or receipt. */
            result_of?: components["schemas"]["Call"] | null;
            /**
             * K
             * @default 3
             */
            k?: number;
            /**
             * Examples
             * @description The most worked examples to give.
             * @default 2
             */
            examples?: number;
            /**
             * Repeat
             * @description Also give what this external_id was already shown.
             * @default false
             */
            repeat?: boolean;
            /**
             * Exclude Own Task
             * @description Leave out what only runs of this task_id taught.
             * @default false
             */
            exclude_own_task?: boolean;
            /**
             * Max Tokens
             * @default 800
             */
            max_tokens?: number;
            /**
             * Preview
             * @description Leave no receipt, and never hold out.
             * @default false
             */
            preview?: boolean;
        };
        /** Call */
        Call: {
            /** Name */
            name: string;
            /**
             * Arguments
             * @default {}
             */
            arguments?: {
                [key: string]: unknown;
            };
        };
        /** TrajectoryOut */
        TrajectoryOut: {
            /**
             * Id
             * Format: uuid
             */
            id: string;
            /**
             * Error
             * @description Why it failed, or what it waits for.
             */
            error: string | null;
            /**
             * Created At
             * Format: date-time
             */
            created_at: string;
            /** External Id */
            external_id: string | null;
            /** Task */
            task: string;
            /** Task Id */
            task_id: string | null;
            /** Domain */
            domain: string;
            /** Agent */
            agent: string;
            /** Model */
            model: string;
            /** Version */
            version: string;
            /** Refs */
            refs: string[];
            /**
             * Started At
             * Format: date-time
             */
            started_at: string;
            /** Duration Ms */
            duration_ms: number | null;
            /** Matts Id */
            matts_id: string | null;
            /**
             * Status
             * @enum {string}
             */
            status: "queued" | "processing" | "done" | "failed";
            verdict: components["schemas"]["VerdictOut"] | null;
            /**
             * Aborted
             * @description It ended for a reason outside the task, and so has no verdict.
             */
            aborted: boolean;
            /** Feedback */
            feedback: string;
            /** Solution */
            solution: string;
            stats: components["schemas"]["ToolStats"];
            usage: components["schemas"]["UsageOut"];
            /** Insights */
            insights: components["schemas"]["Insight"][];
            /**
             * Memory Ids
             * @description What was learned from it.
             */
            memory_ids: string[];
            /**
             * Example Id
             * @description Its worked example, if it has one.
             */
            example_id: string | null;
            /**
             * Note
             * @description Why it taught nothing, if so.
             */
            note: string;
            /**
             * Expired
             * @description Retention has taken its task, transcript and other text.
             */
            expired: boolean;
        };
        /** VerdictOut */
        VerdictOut: {
            /**
             * Outcome
             * @enum {string}
             */
            outcome: "success" | "failure" | "unknown";
            /** Confidence */
            confidence: number;
            /**
             * Source
             * @enum {string}
             */
            source: "heuristic" | "llm" | "reported" | "human";
            /** Reasoning */
            reasoning: string;
            /** Feedback */
            feedback: string;
            /** Solution */
            solution: string;
        };
        /** ToolStats */
        ToolStats: {
            /** Tool Calls */
            tool_calls: number;
            /** Tool Results */
            tool_results: number;
            /** Tool Errors */
            tool_errors: number;
        };
        /** UsageOut */
        UsageOut: {
            /** Input Tokens */
            input_tokens: number | null;
            /** Output Tokens */
            output_tokens: number | null;
            /** Cost */
            cost: number | null;
        };
        /** Insight */
        Insight: {
            /**
             * Kind
             * @enum {string}
             */
            kind: "repeated_tool_error" | "successful_sequence" | "long_reasoning" | "error_recovery" | "synthesized";
            /** Confidence */
            confidence: number;
            /** Steps */
            steps: number[];
            /** Details */
            details: {
                [key: string]: unknown;
            };
        };
        /** NewRun */
        NewRun: {
            /**
             * Messages
             * @description Those of a provider or a framework, in any mix.
             */
            messages?: unknown[] | null;
            /**
             * Log
             * @description Plain text, instead of messages.
             */
            log?: string | null;
            /** @description The typed form, instead of messages. */
            transcript?: components["schemas"]["Transcript"] | null;
            /**
             * Task
             * @default
             */
            task?: string;
            /**
             * Task Id
             * @default
             */
            task_id?: string;
            /**
             * External Id
             * @default
             */
            external_id?: string;
            /**
             * Subject Id
             * @default
             */
            subject_id?: string;
            /**
             * Domain
             * @default
             */
            domain?: string;
            /**
             * Agent
             * @default
             */
            agent?: string;
            /**
             * Model
             * @default
             */
            model?: string;
            /**
             * Version
             * @description The release of the agent, or of its prompt.
             * @default
             */
            version?: string;
            /**
             * Refs
             * @description Names for what it made, such as commits.
             * @default []
             */
            refs?: string[];
            /** Outcome */
            outcome?: ("success" | "failure") | null;
            /**
             * Aborted
             * @description It ended for a reason outside the task, such as an outage.
             * @default false
             */
            aborted?: boolean;
            /**
             * Feedback
             * @default
             */
            feedback?: string;
            /**
             * Solution
             * @description What should have been done. It becomes a worked example.
             * @default
             */
            solution?: string;
            usage?: components["schemas"]["Usage"] | null;
            /**
             * Retrieval Ids
             * @default []
             */
            retrieval_ids?: string[];
            /** Matts Id */
            matts_id?: string | null;
            /**
             * Lessons
             * @default []
             */
            lessons?: components["schemas"]["Lesson"][];
            /** Started At */
            started_at?: string | null;
            /** Duration Ms */
            duration_ms?: number | null;
            /**
             * Metadata
             * @default {}
             */
            metadata?: {
                [key: string]: unknown;
            };
        };
        /**
         * Transcript
         * @description A run as a flat list of steps. Insights and lessons cite steps by their index, from 0.
         */
        Transcript: {
            /**
             * Format Version
             * @default 1
             * @constant
             */
            format_version?: 1;
            /**
             * Steps
             * @default []
             */
            steps?: (components["schemas"]["Message"] | components["schemas"]["Reasoning"] | components["schemas"]["ToolCall"] | components["schemas"]["ToolResult"])[];
        };
        /** Message */
        Message: {
            /**
             * @description discriminator enum property added by openapi-typescript
             * @enum {string}
             */
            kind: "message";
            /**
             * Role
             * @enum {string}
             */
            role: "system" | "user" | "assistant";
            /** Text */
            text: string;
        };
        /**
         * Reasoning
         * @description What the model thought, where the format keeps that apart from what it said.
         */
        Reasoning: {
            /**
             * @description discriminator enum property added by openapi-typescript
             * @enum {string}
             */
            kind: "reasoning";
            /** Text */
            text: string;
        };
        /** ToolCall */
        ToolCall: {
            /**
             * @description discriminator enum property added by openapi-typescript
             * @enum {string}
             */
            kind: "tool_call";
            /**
             * Id
             * @default
             */
            id?: string;
            /** Name */
            name: string;
            /**
             * Arguments
             * @default {}
             */
            arguments?: {
                [key: string]: unknown;
            };
        };
        /** ToolResult */
        ToolResult: {
            /**
             * @description discriminator enum property added by openapi-typescript
             * @enum {string}
             */
            kind: "tool_result";
            /**
             * Call Id
             * @description Empty where the format has no ids: results then pair by order.
             * @default
             */
            call_id?: string;
            /** Text */
            text: string;
            /**
             * Is Error
             * @description The format's own flag or exit code; null without one.
             */
            is_error?: boolean | null;
            /**
             * Pattern
             * @description The bank's error pattern that the text holds.
             * @default
             */
            pattern?: string;
        };
        /** Usage */
        Usage: {
            /** Input Tokens */
            input_tokens?: number | null;
            /** Output Tokens */
            output_tokens?: number | null;
            /** Cost */
            cost?: number | null;
        };
        /** Lesson */
        Lesson: {
            /** Title */
            title: string;
            /** Content */
            content: string;
            /**
             * Kind
             * @default strategy
             * @enum {string}
             */
            kind?: "strategy" | "guardrail" | "reflection";
            /**
             * Description
             * @default
             */
            description?: string;
            /**
             * Context
             * @description When the lesson applies.
             * @default
             */
            context?: string;
            /**
             * Tags
             * @default []
             */
            tags?: string[];
        };
        /** LateVerdictOut */
        LateVerdictOut: {
            /** External Id */
            external_id: string;
            /** Ref */
            ref: string;
            /** Outcome */
            outcome: string;
            /** Trajectory Id */
            trajectory_id: string | null;
            /**
             * Trajectory Ids
             * @description All the runs that it is on so far.
             */
            trajectory_ids: string[];
            /**
             * Status
             * @description That of the run, if it has come.
             */
            status: string | null;
        };
        /** LateReport */
        LateReport: {
            /**
             * Outcome
             * @enum {string}
             */
            outcome: "success" | "failure";
            /**
             * Feedback
             * @default
             */
            feedback?: string;
            /**
             * Solution
             * @description What should have been done. It becomes a worked example.
             * @default
             */
            solution?: string;
            /**
             * External Id
             * @default
             */
            external_id?: string;
            /**
             * Ref
             * @description In place of `external_id`: every run that has it, now or later.
             * @default
             */
            ref?: string;
        };
    };
    responses: never;
    parameters: never;
    requestBodies: never;
    headers: never;
    pathItems: never;
}
export type $defs = Record<string, never>;
export type operations = Record<string, never>;
