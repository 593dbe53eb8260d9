"""The labels and help texts of a bank's settings. Their types and bounds come from BankSettings."""

from typing import NamedTuple


class Setting(NamedTuple):
    path: str
    label: str
    help: str = ""


class Section(NamedTuple):
    name: str
    title: str
    about: str
    settings: list[Setting]


HOLDOUT = Section(
    "holdout",
    "Holdout",
    "A random share of tasks gets no memory, so that the overview can measure what memory adds. "
    "Only retrievals with a task id take part.",
    [Setting("holdout_rate", "Tasks held out (%)", "0 turns it off. Any change starts a new experiment.")],
)
RANKING = Section(
    "ranking",
    "Ranking",
    "Memories that clear the floor are ordered by a weighted sum. Weights run from 0 to 1.",
    [
        Setting("weights.relevance", "Weight of relevance", "How well a memory fits the task."),
        Setting("weights.recency", "Weight of recency", "How fresh it is."),
        Setting("weights.confidence", "Weight of confidence", "How well runs that used it have gone."),
        Setting(
            "relevance_floor",
            "Relevance floor",
            "Higher gives fewer, closer memories. Empty for the embedder's own.",
        ),
    ],
)
EXAMPLES = Section(
    "examples",
    "Worked examples",
    "Agents are shown how the nearest task was solved.",
    [
        Setting(
            "examples",
            "Serve examples",
            "Masked hides each task's values, and every word that only one customer's runs have. "
            "Verbatim is for banks whose runs are all one team's.",
        )
    ],
)
ERRORS = Section(
    "errors",
    "Tool errors",
    "Flags, exit codes and common wordings are recognised. Add what only your tools say.",
    [
        Setting(
            "error_patterns",
            "Phrases that mark an error",
            "One a line, in any case, such as: could not refund. Stored runs follow when they are relearned.",
        )
    ],
)
APPROVAL = Section(
    "approval",
    "Approval",
    "Whether a person sees a lesson before agents do. A lesson with a risky step always waits.",
    [
        Setting(
            "require_approval", "Require approval", "What agents and runs teach waits in the review queue."
        ),
        Setting(
            "review_feedback",
            "Review feedback",
            "What feedback on a run teaches waits there. Turn it off only if no outsider can write feedback.",
        ),
    ],
)
LLM = Section(
    "llm",
    "Language model",
    "If the server has an LLM, it judges runs and writes lessons. Rules do so otherwise.",
    [
        Setting("use_llm", "Use the LLM", "When off, none of this bank's runs is sent to it."),
        Setting(
            "daily_token_budget", "Tokens a day", "Learning then waits for midnight UTC. Empty for no cap."
        ),
    ],
)
THRESHOLDS = Section(
    "thresholds",
    "Insight thresholds",
    "What the analysis of a run takes note of.",
    [
        Setting("insights.min_error_count", "Repeated error", "Failures of one tool."),
        Setting("insights.min_sequence_length", "Successful sequence", "Calls in a row."),
        Setting("insights.min_reasoning_length", "Long reasoning", "Characters."),
    ],
)
CHECKPOINTS = Section(
    "checkpoints",
    "Checkpoints",
    "Every checkpoint's score is kept. These rules say when its summary becomes a memory.",
    [
        Setting("checkpoints.enabled", "Keep summaries", "When off, none of the rules below applies."),
        Setting("checkpoints.manual_checkpoint", "When a person asks"),
        Setting("checkpoints.session_end", "When a session ends"),
        Setting("checkpoints.exceptional_quality", "When quality is exceptional"),
        Setting("checkpoints.quality_improvement", "When quality rises"),
        Setting("checkpoints.quality_degradation", "When quality falls"),
        Setting("checkpoints.exceptional_score", "Exceptional score", "Out of 100."),
        Setting("checkpoints.notable_change", "Rise or fall", "Points since the last checkpoint."),
    ],
)
PRUNING = Section(
    "pruning",
    "Pruning",
    "Consolidation retires memories that are harmful, stale or unused. You can restore them.",
    [
        Setting("pruning.enabled", "Prune memories"),
        Setting("pruning.stale_days", "Stale after (days)", "If its confidence is low too."),
        Setting("pruning.stale_confidence", "Low confidence", "From 0 to 1."),
        Setting("pruning.unused_days", "Unused after (days)", "If it was never retrieved."),
        Setting("pruning.unused_retrievals", "Chances first", "Retrievals that must have passed it over."),
    ],
)
REDACTION = Section(
    "redaction",
    "Redaction",
    "Secrets are redacted as they arrive. Name any other fields whose values must not be stored.",
    [Setting("redact_fields", "Fields to redact", "One a line, or with commas. Stored text stays as it is.")],
)
RETENTION = Section(
    "retention",
    "Retention",
    "Every hour, older text is deleted for good. Lessons and all figures stay. Empty keeps it always.",
    [
        Setting("retention.run_days", "Keep runs (days)", "Their tasks, transcripts, feedback and examples."),
        Setting("retention.receipt_days", "Keep retrievals (days)", "Their queries."),
    ],
)
