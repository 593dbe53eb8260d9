import uuid

import django.contrib.postgres.fields
import django.contrib.postgres.indexes
import django.contrib.postgres.search
import django.db.models.deletion
import django.db.models.functions.comparison
import django.db.models.functions.text
import django.utils.timezone
import pgvector.django.halfvec
from django.conf import settings
from django.db import migrations, models

import memories.models.banks


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        pgvector.django.VectorExtension(),
        migrations.CreateModel(
            name="Bank",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("name", models.TextField(unique=True)),
                (
                    "overrides",
                    models.JSONField(
                        default=dict, help_text="The settings that were changed from the defaults."
                    ),
                ),
                (
                    "salt",
                    models.TextField(
                        default=memories.models.banks.new_salt,
                        help_text="Keys the hashes of subjects and holdout arms.",
                    ),
                ),
                (
                    "experiment",
                    models.PositiveIntegerField(
                        default=0, help_text="Goes up when the holdout rate changes."
                    ),
                ),
                ("is_demo", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Trajectory",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("author", models.TextField(default="")),
                (
                    "status",
                    models.TextField(
                        choices=[
                            ("queued", "Queued"),
                            ("processing", "Processing"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                        ],
                        default="queued",
                    ),
                ),
                (
                    "due_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="When it may start, or its lease ends."
                    ),
                ),
                ("lease", models.UUIDField(null=True)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("error", models.TextField(default="", help_text="Why it failed, or what it waits for.")),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "stage",
                    models.TextField(
                        choices=[("screen", "Screen"), ("judge", "Judge"), ("distill", "Distill")],
                        default="screen",
                    ),
                ),
                (
                    "bulk",
                    models.BooleanField(
                        default=False, help_text="Imported or relearned: live runs go first."
                    ),
                ),
                ("external_id", models.TextField(default="")),
                (
                    "digest",
                    models.TextField(help_text="Of all that was sent, to tell a repeat from a replacement."),
                ),
                ("task", models.TextField()),
                ("task_id", models.TextField(default="")),
                ("subject", models.TextField(default="", help_text="A keyed hash of the subject_id.")),
                ("domain", models.TextField(default="")),
                ("agent", models.TextField(default="")),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("duration_ms", models.PositiveBigIntegerField(null=True)),
                ("step_count", models.PositiveIntegerField(default=0)),
                ("tool_calls", models.PositiveIntegerField(default=0)),
                ("tool_results", models.PositiveIntegerField(default=0)),
                ("tool_errors", models.PositiveIntegerField(default=0)),
                (
                    "outcome",
                    models.TextField(
                        choices=[("success", "Success"), ("failure", "Failure"), ("unknown", "Unknown")],
                        default="",
                    ),
                ),
                (
                    "verdict_source",
                    models.TextField(
                        choices=[
                            ("heuristic", "Heuristic"),
                            ("llm", "LLM"),
                            ("reported", "Reported"),
                            ("human", "Human"),
                        ],
                        default="",
                    ),
                ),
                ("verdict_confidence", models.FloatField(default=0)),
                ("verdict_reasoning", models.TextField(default="")),
                ("feedback", models.TextField(default="")),
                (
                    "aided",
                    models.BooleanField(default=False, help_text="One of its receipts showed a memory."),
                ),
                ("note", models.TextField(default="", help_text="Why the run taught nothing.")),
                (
                    "expired",
                    models.BooleanField(
                        db_default=False, default=False, help_text="Retention took its text."
                    ),
                ),
                ("bank", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memories.bank")),
            ],
        ),
        migrations.CreateModel(
            name="SourceTask",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("domain", models.TextField(default="")),
                ("text", models.TextField()),
                ("digest", models.TextField()),
                ("runs", models.PositiveIntegerField(default=0)),
                (
                    "errors",
                    models.JSONField(
                        default=dict, help_text="For each error signature, the runs that met it."
                    ),
                ),
                (
                    "warned",
                    models.JSONField(
                        default=dict, help_text="For each, the runs that were warned and avoided it."
                    ),
                ),
                ("bank", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memories.bank")),
            ],
        ),
        migrations.CreateModel(
            name="ApiKey",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("name", models.TextField(default="")),
                (
                    "role",
                    models.TextField(choices=[("read", "Read"), ("agent", "Agent"), ("admin", "Admin")]),
                ),
                (
                    "prefix",
                    models.TextField(help_text="The start of the key, by which people tell keys apart."),
                ),
                ("digest", models.TextField(unique=True)),
                ("expires_at", models.DateTimeField(null=True)),
                ("revoked_at", models.DateTimeField(null=True)),
                ("bank", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memories.bank")),
            ],
            options={
                "verbose_name": "key",
            },
        ),
        migrations.CreateModel(
            name="Matts",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("author", models.TextField(default="")),
                (
                    "due_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="When it may start, or its lease ends."
                    ),
                ),
                ("lease", models.UUIDField(null=True)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("error", models.TextField(default="", help_text="Why it failed, or what it waits for.")),
                ("finished_at", models.DateTimeField(null=True)),
                ("status", models.TextField(default="open")),
                ("task", models.TextField()),
                ("mode", models.TextField(choices=[("parallel", "Parallel"), ("sequential", "Sequential")])),
                ("size", models.PositiveSmallIntegerField()),
                ("domain", models.TextField(default="")),
                ("bank", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memories.bank")),
                (
                    "key",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="memories.apikey",
                    ),
                ),
            ],
            options={
                "verbose_name": "MaTTS run",
            },
        ),
        migrations.CreateModel(
            name="Memory",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("author", models.TextField(default="")),
                (
                    "kind",
                    models.TextField(
                        choices=[
                            ("strategy", "Strategy"),
                            ("guardrail", "Guardrail"),
                            ("reflection", "Reflection"),
                        ],
                        default="strategy",
                    ),
                ),
                ("title", models.TextField()),
                ("description", models.TextField(default="")),
                ("content", models.TextField()),
                ("context", models.TextField(default="", help_text="When the lesson applies.")),
                ("domain", models.TextField(default="")),
                (
                    "tags",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, size=None
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=1)),
                ("agent", models.TextField(default="")),
                (
                    "origin",
                    models.TextField(
                        choices=[("person", "Person"), ("agent", "Agent"), ("llm", "LLM"), ("rule", "Rule")]
                    ),
                ),
                (
                    "status",
                    models.TextField(
                        choices=[
                            ("pending", "Pending"),
                            ("active", "Active"),
                            ("merged", "Merged"),
                            ("retired", "Retired"),
                        ],
                        default="active",
                    ),
                ),
                ("retired_reason", models.TextField(default="")),
                ("pinned", models.BooleanField(default=False)),
                (
                    "approved",
                    models.BooleanField(
                        default=False, help_text="A person approved it, or chose it in a review."
                    ),
                ),
                (
                    "edited",
                    models.BooleanField(
                        default=False, help_text="A person changed it, so rules leave its text."
                    ),
                ),
                (
                    "examined",
                    models.BooleanField(default=False, help_text="Consolidation has seen its present text."),
                ),
                (
                    "served",
                    models.BooleanField(
                        default=False, help_text="Pruning has found a receipt that showed it."
                    ),
                ),
                ("updated_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "supported_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="Recency counts from here."
                    ),
                ),
                ("digest", models.TextField(help_text="Of its signature if it has one, else of its text.")),
                ("signature", models.TextField(default="", help_text="What a rule-made lesson is about.")),
                (
                    "error",
                    models.TextField(
                        default="", help_text="The masked tool error that a rule-made lesson is about."
                    ),
                ),
                (
                    "evidence",
                    models.TextField(
                        default="", help_text="A rule-made lesson's counts, served after its text."
                    ),
                ),
                ("source_count", models.PositiveIntegerField(default=1)),
                ("confidence", models.FloatField(default=0.5)),
                ("effectiveness", models.FloatField(default=0.5)),
                ("effectiveness_low", models.FloatField(default=0.025)),
                ("effectiveness_high", models.FloatField(default=0.975)),
                ("successes", models.PositiveIntegerField(default=0)),
                ("failures", models.PositiveIntegerField(default=0)),
                ("harmful", models.BooleanField(default=False)),
                ("value", models.FloatField(default=0.35)),
                ("last_used_at", models.DateTimeField(null=True)),
                ("bank", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memories.bank")),
                (
                    "key",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="memories.apikey",
                    ),
                ),
                (
                    "merged_into",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="duplicates",
                        to="memories.memory",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Link",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("author", models.TextField(default="")),
                (
                    "kind",
                    models.TextField(
                        choices=[
                            ("entails", "Entails"),
                            ("refines", "Refines"),
                            ("contradicts", "Contradicts"),
                            ("derived_from", "Derived From"),
                            ("uses", "Uses"),
                            ("applies", "Applies"),
                        ]
                    ),
                ),
                ("confidence", models.FloatField(default=1)),
                ("bank", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memories.bank")),
                (
                    "key",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="memories.apikey",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="links_out",
                        to="memories.memory",
                    ),
                ),
                (
                    "target",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="links_in",
                        to="memories.memory",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Distinction",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("texts", models.TextField()),
                ("bank", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memories.bank")),
                (
                    "memory",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="memories.memory"
                    ),
                ),
                (
                    "other",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="memories.memory"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Contradiction",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "status",
                    models.TextField(choices=[("open", "Open"), ("resolved", "Resolved")], default="open"),
                ),
                ("reason", models.TextField()),
                ("score", models.FloatField()),
                (
                    "decision",
                    models.TextField(
                        choices=[
                            ("keep_a", "Keep A"),
                            ("keep_b", "Keep B"),
                            ("keep_both", "Keep both"),
                            ("merge", "Merge"),
                            ("retire_both", "Retire both"),
                        ],
                        default="",
                    ),
                ),
                ("note", models.TextField(default="")),
                ("decided_by", models.TextField(default="")),
                ("decided_at", models.DateTimeField(null=True)),
                (
                    "decided_texts",
                    models.TextField(
                        default="", help_text="A digest of both texts, as the decision left them."
                    ),
                ),
                (
                    "undo",
                    models.JSONField(default=dict, help_text="The state of A and B before the decision."),
                ),
                ("bank", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memories.bank")),
                (
                    "a",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="contradictions_as_a",
                        to="memories.memory",
                    ),
                ),
                (
                    "b",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="contradictions_as_b",
                        to="memories.memory",
                    ),
                ),
                (
                    "merged",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="memories.memory",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Checkpoint",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("author", models.TextField(default="")),
                ("session_id", models.TextField()),
                ("quality_score", models.FloatField()),
                ("phase", models.TextField()),
                ("project", models.TextField(default="")),
                ("reason", models.TextField()),
                ("bank", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memories.bank")),
                (
                    "key",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="memories.apikey",
                    ),
                ),
                (
                    "memory",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="memories.memory",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="MemoryVector",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("model", models.TextField()),
                ("embedding", pgvector.django.halfvec.HalfVectorField()),
                (
                    "owner",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="vectors",
                        to="memories.memory",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Recording",
            fields=[
                (
                    "trajectory",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="recording",
                        serialize=False,
                        to="memories.trajectory",
                    ),
                ),
                ("data", models.JSONField()),
                ("metadata", models.JSONField(default=dict)),
                ("feedback", models.TextField(default="")),
                (
                    "lessons",
                    models.JSONField(default=list, help_text="Those that the agent sent with the run."),
                ),
                ("insights", models.JSONField(default=list)),
                (
                    "features",
                    models.JSONField(default=dict, help_text="What the heuristic judge is fitted on."),
                ),
            ],
        ),
        migrations.AddField(
            model_name="trajectory",
            name="key",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="memories.apikey",
            ),
        ),
        migrations.AddField(
            model_name="trajectory",
            name="matts",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="rollouts",
                to="memories.matts",
            ),
        ),
        migrations.AddField(
            model_name="matts",
            name="best",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="memories.trajectory",
            ),
        ),
        migrations.CreateModel(
            name="LlmCall",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("purpose", models.TextField()),
                ("model", models.TextField()),
                ("input_tokens", models.PositiveIntegerField(default=0)),
                ("output_tokens", models.PositiveIntegerField(default=0)),
                ("duration_ms", models.PositiveIntegerField(default=0)),
                ("outage", models.TextField(default="", help_text="Why the server did not take the call.")),
                (
                    "paused_until",
                    models.DateTimeField(help_text="While this is the last call, none follows.", null=True),
                ),
                ("bank", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memories.bank")),
                (
                    "trajectory",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="llm_calls",
                        to="memories.trajectory",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Finding",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("domain", models.TextField()),
                ("kind", models.TextField()),
                ("signature", models.TextField()),
                (
                    "variant",
                    models.TextField(default="", help_text="What got past the error, if anything did."),
                ),
                ("steps", models.JSONField(default=list)),
                ("details", models.JSONField(default=dict)),
                (
                    "echo",
                    models.BooleanField(default=False, help_text="The run had been shown this very lesson."),
                ),
                ("bank", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memories.bank")),
                (
                    "trajectory",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="findings",
                        to="memories.trajectory",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Retrieval",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("author", models.TextField(default="")),
                ("query", models.TextField()),
                ("trigger", models.TextField(choices=[("task", "Task"), ("error", "Error")], default="task")),
                ("domain", models.TextField(default="")),
                ("agent", models.TextField(default="")),
                ("task_id", models.TextField(default="")),
                ("external_id", models.TextField(default="")),
                ("subject", models.TextField(default="")),
                (
                    "memory_ids",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.UUIDField(), default=list, size=None
                    ),
                ),
                (
                    "arm",
                    models.TextField(
                        choices=[("memory", "Memory"), ("holdout", "Holdout")],
                        default="",
                        help_text="Empty outside an experiment.",
                    ),
                ),
                ("experiment", models.PositiveIntegerField(default=0)),
                (
                    "outcome",
                    models.TextField(
                        choices=[("success", "Success"), ("failure", "Failure"), ("unknown", "Unknown")],
                        default="",
                        help_text="Its run's, or reported on it alone.",
                    ),
                ),
                (
                    "reported",
                    models.BooleanField(
                        default=False, help_text="Its outcome was reported before it had a run."
                    ),
                ),
                (
                    "trial",
                    models.GeneratedField(
                        db_persist=True,
                        expression=django.db.models.functions.comparison.Coalesce(
                            "trajectory",
                            django.db.models.functions.comparison.Cast(
                                django.db.models.functions.text.MD5(
                                    django.db.models.functions.comparison.NullIf(
                                        "external_id", models.Value("")
                                    )
                                ),
                                models.UUIDField(),
                            ),
                            "id",
                        ),
                        help_text="The same for all receipts of one run, whether or not that has arrived.",
                        output_field=models.UUIDField(),
                    ),
                ),
                (
                    "task_hash",
                    models.GeneratedField(
                        db_persist=True,
                        expression=django.db.models.functions.comparison.Cast(
                            django.db.models.functions.text.MD5(models.F("task_id")), models.UUIDField()
                        ),
                        help_text="With the task id itself, an entry of receipt_by_task could pass the size limit.",
                        output_field=models.UUIDField(),
                    ),
                ),
                (
                    "bank",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="memories.bank"
                    ),
                ),
                (
                    "key",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="memories.apikey",
                    ),
                ),
                (
                    "trajectory",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="retrievals",
                        to="memories.trajectory",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Outcome",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("author", models.TextField(default="")),
                (
                    "trial",
                    models.TextField(
                        help_text="Names the run, so that it counts once by whichever route it comes."
                    ),
                ),
                ("task", models.TextField(help_text="Outcomes with the same task together weigh at most 1.")),
                ("success", models.BooleanField()),
                ("impact", models.FloatField(default=1)),
                ("verdict_confidence", models.FloatField(default=1)),
                (
                    "baseline",
                    models.FloatField(help_text="The success rate that this outcome is measured against."),
                ),
                ("description", models.TextField(default="")),
                ("context", models.TextField(default="")),
                ("occurred_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("bank", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memories.bank")),
                (
                    "key",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="memories.apikey",
                    ),
                ),
                (
                    "memory",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="outcomes",
                        to="memories.memory",
                    ),
                ),
                (
                    "trajectory",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="outcomes",
                        to="memories.trajectory",
                    ),
                ),
                (
                    "retrieval",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="outcomes",
                        to="memories.retrieval",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("author", models.TextField(default="")),
                (
                    "kind",
                    models.TextField(
                        choices=[
                            ("strategy", "Strategy"),
                            ("guardrail", "Guardrail"),
                            ("reflection", "Reflection"),
                        ],
                        default="strategy",
                    ),
                ),
                ("title", models.TextField()),
                ("description", models.TextField(default="")),
                ("content", models.TextField()),
                ("context", models.TextField(default="", help_text="When the lesson applies.")),
                ("domain", models.TextField(default="")),
                (
                    "tags",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, size=None
                    ),
                ),
                ("revision", models.PositiveIntegerField(default=1)),
                ("action", models.TextField()),
                ("note", models.TextField(default="")),
                ("bank", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memories.bank")),
                (
                    "key",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="memories.apikey",
                    ),
                ),
                (
                    "memory",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="history",
                        to="memories.memory",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="SignInLink",
            fields=[
                ("digest", models.TextField(primary_key=True, serialize=False)),
                ("expires_at", models.DateTimeField()),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="trajectory",
            name="source_task",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="trajectories",
                to="memories.sourcetask",
            ),
        ),
        migrations.CreateModel(
            name="Source",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("author", models.TextField(default="")),
                ("steps", models.JSONField(default=list)),
                (
                    "shared",
                    models.BooleanField(
                        default=False, help_text="Drawn from several runs at once, not this alone."
                    ),
                ),
                (
                    "withdrawn",
                    models.BooleanField(
                        default=False,
                        help_text="The run no longer supports it. Kept so that deleting the run finds it.",
                    ),
                ),
                ("bank", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memories.bank")),
                (
                    "key",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="memories.apikey",
                    ),
                ),
                (
                    "memory",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sources",
                        to="memories.memory",
                    ),
                ),
                (
                    "trajectory",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="sources",
                        to="memories.trajectory",
                    ),
                ),
                (
                    "source_task",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="sources",
                        to="memories.sourcetask",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Space",
            fields=[
                (
                    "id",
                    models.TextField(
                        help_text="The `model` of its vectors.", primary_key=True, serialize=False
                    ),
                ),
                ("embedder", models.TextField(help_text="As in REASONINGBANK_EMBEDDER.")),
                ("base_url", models.TextField(default="")),
                (
                    "probe",
                    models.JSONField(
                        default=list, help_text="Its vector for a fixed text, to know it again by."
                    ),
                ),
                ("floor", models.FloatField(default=0.45)),
                ("multilingual", models.BooleanField(default=False)),
                ("serving", models.BooleanField(default=False)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("serving", True)), fields=("serving",), name="one_space_serves"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="TaskMean",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("experiment", models.PositiveIntegerField()),
                ("task_hash", models.UUIDField()),
                ("arm", models.TextField(choices=[("memory", "Memory"), ("holdout", "Holdout")])),
                ("first_domain", models.TextField()),
                ("mean", models.FloatField()),
                (
                    "bank",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="memories.bank"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="TaskVector",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("model", models.TextField()),
                ("embedding", pgvector.django.halfvec.HalfVectorField()),
                (
                    "owner",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="vectors",
                        to="memories.sourcetask",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Term",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("text", models.TextField(db_collation="C")),
                (
                    "bank",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="memories.bank",
                    ),
                ),
                (
                    "memory",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="terms",
                        to="memories.memory",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Trace",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("author", models.TextField(default="")),
                (
                    "status",
                    models.TextField(
                        choices=[
                            ("queued", "Queued"),
                            ("processing", "Processing"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                        ],
                        default="queued",
                    ),
                ),
                (
                    "due_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="When it may start, or its lease ends."
                    ),
                ),
                ("lease", models.UUIDField(null=True)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("error", models.TextField(default="", help_text="Why it failed, or what it waits for.")),
                ("finished_at", models.DateTimeField(null=True)),
                ("trace_id", models.TextField()),
                ("has_content", models.BooleanField(default=False)),
                ("has_root", models.BooleanField(default=False)),
                (
                    "pending",
                    models.BooleanField(
                        default=False, help_text="It has spans that its run does not reflect."
                    ),
                ),
                (
                    "rounds",
                    models.PositiveIntegerField(
                        default=0, help_text="Assemblies so far, or since its root came."
                    ),
                ),
                ("cutoff", models.TextField(default="~", help_text="Spans from this rank on are not kept.")),
                ("bank", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memories.bank")),
                (
                    "key",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="memories.apikey",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="traces",
                        to="memories.trajectory",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Span",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("span_id", models.TextField()),
                ("version", models.TextField()),
                ("rank", models.TextField()),
                ("size", models.PositiveIntegerField()),
                (
                    "data",
                    models.TextField(
                        help_text="An Operation as JSON: redacted, and with its subject hashed."
                    ),
                ),
                (
                    "trace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="spans",
                        to="memories.trace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Verdict",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("author", models.TextField(default="")),
                ("external_id", models.TextField(default="")),
                (
                    "outcome",
                    models.TextField(
                        choices=[("success", "Success"), ("failure", "Failure"), ("unknown", "Unknown")]
                    ),
                ),
                (
                    "source",
                    models.TextField(
                        choices=[
                            ("heuristic", "Heuristic"),
                            ("llm", "LLM"),
                            ("reported", "Reported"),
                            ("human", "Human"),
                        ]
                    ),
                ),
                ("confidence", models.FloatField(default=1)),
                ("reasoning", models.TextField(default="")),
                ("feedback", models.TextField(default="")),
                (
                    "sent_apart",
                    models.BooleanField(default=False, help_text="It outlives a replacement of the run."),
                ),
                ("bank", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memories.bank")),
                (
                    "key",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="memories.apikey",
                    ),
                ),
                (
                    "trajectory",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="verdicts",
                        to="memories.trajectory",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Consolidation",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("author", models.TextField(default="")),
                (
                    "status",
                    models.TextField(
                        choices=[
                            ("queued", "Queued"),
                            ("processing", "Processing"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                        ],
                        default="queued",
                    ),
                ),
                (
                    "due_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now, help_text="When it may start, or its lease ends."
                    ),
                ),
                ("lease", models.UUIDField(null=True)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("error", models.TextField(default="", help_text="Why it failed, or what it waits for.")),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "trigger",
                    models.TextField(
                        choices=[("demand", "Demand"), ("growth", "Growth"), ("daily", "Daily")]
                    ),
                ),
                ("memories_examined", models.PositiveIntegerField(default=0)),
                ("duplicates_merged", models.PositiveIntegerField(default=0)),
                ("contradictions_found", models.PositiveIntegerField(default=0)),
                ("links_made", models.PositiveIntegerField(default=0)),
                ("memories_pruned", models.PositiveIntegerField(default=0)),
                ("memories_synthesized", models.PositiveIntegerField(default=0)),
                ("duration_ms", models.PositiveBigIntegerField(null=True)),
                ("bank", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memories.bank")),
                (
                    "key",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="memories.apikey",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("status__in", ["queued", "processing"])),
                        fields=["bank", "created_at"],
                        name="consolidation_queue",
                    ),
                    models.Index(fields=["bank", "-created_at"], name="consolidation_by_time"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("author", models.TextField(default="")),
                ("action", models.TextField()),
                ("target_id", models.UUIDField(null=True)),
                ("details", models.JSONField(default=dict)),
                ("bank", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memories.bank")),
                (
                    "key",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="memories.apikey",
                    ),
                ),
            ],
            options={
                "indexes": [models.Index(fields=["bank", "-created_at"], name="event_by_time")],
            },
        ),
        migrations.CreateModel(
            name="FittedJudge",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("domain", models.TextField()),
                (
                    "labels",
                    models.PositiveIntegerField(
                        help_text="How many labelled runs the domain had at the fit."
                    ),
                ),
                ("model", models.JSONField(null=True)),
                ("bank", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memories.bank")),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("bank", "domain"), name="one_judge_a_domain")
                ],
            },
        ),
        migrations.CreateModel(
            name="Identity",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("issuer", models.TextField()),
                ("subject", models.TextField()),
                (
                    "user",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="identity",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("issuer", "subject"), name="one_account_an_identity")
                ],
            },
        ),
        migrations.CreateModel(
            name="Member",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "role",
                    models.TextField(
                        choices=[("viewer", "Viewer"), ("reviewer", "Reviewer"), ("admin", "Admin")]
                    ),
                ),
                ("bank", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="memories.bank")),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("bank", "user"), name="one_role_in_a_bank")],
            },
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                fields=["bank", "status", "-value", "-source_count", "id"], name="memory_by_value"
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("status", "active"), ("successes__gt", 0)),
                fields=["bank", "-value", "-source_count", "id"],
                name="memory_with_successes",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                models.F("bank"),
                models.F("status"),
                django.db.models.functions.text.Left("title", 40),
                name="memory_by_title",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=django.contrib.postgres.indexes.GinIndex(
                django.contrib.postgres.search.SearchVector(
                    models.Func(
                        models.Func(
                            django.db.models.functions.text.Lower(
                                models.Func(
                                    "title",
                                    "description",
                                    "content",
                                    "context",
                                    arg_joiner=" || ' ' || ",
                                    function="",
                                )
                            ),
                            models.Value(
                                "[\\u0021-\\u002f\\u003a-\\u0040\\u005b-\\u0060\\u007b-\\u00bf\\u2000-\\u2bff\\u3000-\\u303f\\uff01-\\uff0f\\uff1a-\\uff20]"
                            ),
                            models.Value(" "),
                            models.Value("g"),
                            function="regexp_replace",
                            output_field=models.TextField(),
                        ),
                        models.Value(
                            "[\\u0e00-\\u0eff\\u1000-\\u109f\\u1780-\\u17ff\\u3040-\\u30ff\\u3400-\\u9fff\\uac00-\\ud7af]"
                        ),
                        models.Value(" \\& "),
                        models.Value("g"),
                        function="regexp_replace",
                        output_field=models.TextField(),
                    ),
                    config="simple",
                ),
                name="memory_by_words",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(fields=["bank", "-created_at"], name="memory_by_time"),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("status", "active")),
                fields=["bank", "domain"],
                name="memory_by_domain",
                opclasses=["uuid_ops", "text_pattern_ops"],
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("status", "active"), ("examined", False)),
                fields=["bank", "created_at"],
                name="memory_to_examine",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("status", "active"), ("failures__gt", 0)),
                fields=["bank"],
                name="memory_with_failures",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(
                    ("status", "active"),
                    ("approved", False),
                    ("edited", False),
                    ("pinned", False),
                    models.Q(("origin", "person"), _negated=True),
                    ("served", False),
                    ("source_count__lte", 1),
                ),
                fields=["bank", "domain", "created_at"],
                name="memory_never_served",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("status", "active"), models.Q(("agent", ""), _negated=True)),
                fields=["bank", "agent"],
                name="memory_by_agent",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("status", "active"), ("harmful", True)),
                fields=["bank"],
                name="memory_harmful",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                fields=["bank", "status", "domain"],
                include=(
                    "id",
                    "created_at",
                    "kind",
                    "agent",
                    "value",
                    "confidence",
                    "successes",
                    "source_count",
                    "last_used_at",
                ),
                name="memory_counts",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("error", ""), _negated=True),
                fields=["bank", "error"],
                name="memory_by_error",
            ),
        ),
        migrations.AddIndex(
            model_name="memory",
            index=models.Index(
                condition=models.Q(("signature", ""), _negated=True),
                fields=["bank", "signature"],
                name="memory_by_signature",
            ),
        ),
        migrations.AddConstraint(
            model_name="memory",
            constraint=models.UniqueConstraint(fields=("bank", "domain", "digest"), name="one_memory_a_text"),
        ),
        migrations.AddConstraint(
            model_name="memory",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(
                        ("merged_into__isnull", False),
                        ("status", "merged"),
                        models.Q(("merged_into", models.F("id")), _negated=True),
                    ),
                    models.Q(models.Q(("status", "merged"), _negated=True), ("merged_into", None)),
                    _connector="OR",
                ),
                name="merged_points_at_another",
            ),
        ),
        migrations.AddConstraint(
            model_name="link",
            constraint=models.UniqueConstraint(
                fields=("source", "target", "kind"), name="one_link_of_a_kind"
            ),
        ),
        migrations.AddConstraint(
            model_name="link",
            constraint=models.CheckConstraint(
                condition=models.Q(("source", models.F("target")), _negated=True), name="link_joins_two"
            ),
        ),
        migrations.AddIndex(
            model_name="contradiction",
            index=models.Index(fields=["bank", "status"], name="contradiction_by_status"),
        ),
        migrations.AddConstraint(
            model_name="contradiction",
            constraint=models.UniqueConstraint(
                django.db.models.functions.comparison.Least("a", "b"),
                django.db.models.functions.comparison.Greatest("a", "b"),
                condition=models.Q(("status", "open")),
                name="one_open_review_a_pair",
            ),
        ),
        migrations.AddIndex(
            model_name="checkpoint",
            index=models.Index(fields=["bank", "session_id", "-created_at"], name="checkpoint_by_session"),
        ),
        migrations.AddConstraint(
            model_name="memoryvector",
            constraint=models.UniqueConstraint(fields=("owner", "model"), name="one_vector_a_memory"),
        ),
        migrations.AddIndex(
            model_name="matts",
            index=models.Index(
                condition=models.Q(("status__in", ["queued", "processing"])),
                fields=["due_at"],
                name="matts_queue",
            ),
        ),
        migrations.AddIndex(
            model_name="llmcall",
            index=models.Index(fields=["bank", "-created_at"], name="llm_call_by_time"),
        ),
        migrations.AddIndex(
            model_name="llmcall",
            index=models.Index(fields=["-created_at"], name="llm_call_latest"),
        ),
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(fields=["bank", "domain", "signature"], name="finding_by_signature"),
        ),
        migrations.AddConstraint(
            model_name="finding",
            constraint=models.UniqueConstraint(fields=("trajectory", "signature"), name="one_finding_a_run"),
        ),
        migrations.AddIndex(
            model_name="retrieval",
            index=models.Index(fields=["bank", "-created_at"], include=("agent",), name="receipt_by_time"),
        ),
        migrations.AddIndex(
            model_name="retrieval",
            index=models.Index(
                condition=models.Q(("memory_ids", []), _negated=True),
                fields=["bank", "-created_at"],
                include=("agent",),
                name="receipt_answered",
            ),
        ),
        migrations.AddIndex(
            model_name="retrieval",
            index=models.Index(
                condition=models.Q(
                    models.Q(("arm", ""), _negated=True), models.Q(("outcome", ""), _negated=True)
                ),
                fields=["bank", "experiment", "task_hash", "arm", "trial"],
                include=("outcome", "domain", "agent", "created_at"),
                name="receipt_by_task",
            ),
        ),
        migrations.AddIndex(
            model_name="retrieval",
            index=models.Index(fields=["bank", "domain", "-created_at"], name="receipt_by_domain"),
        ),
        migrations.AddIndex(
            model_name="retrieval",
            index=models.Index(
                condition=models.Q(("external_id", ""), _negated=True),
                fields=["bank", "external_id"],
                name="receipt_by_run",
            ),
        ),
        migrations.AddIndex(
            model_name="retrieval",
            index=models.Index(
                condition=models.Q(("arm", ""), _negated=True),
                fields=["bank", "experiment"],
                name="receipt_by_experiment",
            ),
        ),
        migrations.AddIndex(
            model_name="retrieval",
            index=models.Index(
                condition=models.Q(("subject", ""), _negated=True),
                fields=["bank", "subject"],
                name="receipt_by_subject",
            ),
        ),
        migrations.AddIndex(
            model_name="retrieval",
            index=models.Index(
                condition=models.Q(("trajectory__isnull", False)),
                fields=["trajectory"],
                name="receipt_of_run",
            ),
        ),
        migrations.AddIndex(
            model_name="retrieval",
            index=django.contrib.postgres.indexes.GinIndex(fields=["memory_ids"], name="receipt_by_memory"),
        ),
        migrations.AddConstraint(
            model_name="outcome",
            constraint=models.UniqueConstraint(fields=("memory", "trial"), name="one_outcome_a_run"),
        ),
        migrations.AddIndex(
            model_name="trajectory",
            index=models.Index(
                condition=models.Q(("status__in", ["queued", "processing"])),
                fields=["stage", "bulk", "due_at"],
                name="run_queue",
            ),
        ),
        migrations.AddIndex(
            model_name="trajectory",
            index=models.Index(
                condition=models.Q(("status", "done"), _negated=True),
                fields=["bank", "status"],
                name="run_not_done",
            ),
        ),
        migrations.AddIndex(
            model_name="trajectory",
            index=models.Index(
                fields=["bank", "-started_at", "id"],
                include=("domain", "agent", "outcome", "verdict_source", "aided", "expired", "created_at"),
                name="run_by_time",
            ),
        ),
        migrations.AddIndex(
            model_name="trajectory",
            index=models.Index(
                fields=["bank", "agent", "-started_at", "id"],
                include=("domain", "outcome", "verdict_source", "aided"),
                name="run_by_agent",
            ),
        ),
        migrations.AddIndex(
            model_name="trajectory",
            index=models.Index(fields=["bank", "domain", "-started_at"], name="run_by_domain"),
        ),
        migrations.AddIndex(
            model_name="trajectory",
            index=models.Index(
                condition=models.Q(("subject", ""), _negated=True),
                fields=["bank", "subject"],
                name="run_by_subject",
            ),
        ),
        migrations.AddConstraint(
            model_name="trajectory",
            constraint=models.UniqueConstraint(
                condition=models.Q(("external_id", ""), _negated=True),
                fields=("bank", "external_id"),
                name="one_run_an_external_id",
            ),
        ),
        migrations.AddIndex(
            model_name="sourcetask",
            index=models.Index(
                fields=["bank", "domain"], name="task_by_domain", opclasses=["uuid_ops", "text_pattern_ops"]
            ),
        ),
        migrations.AddConstraint(
            model_name="sourcetask",
            constraint=models.UniqueConstraint(fields=("bank", "domain", "digest"), name="one_row_a_task"),
        ),
        migrations.AddIndex(
            model_name="source",
            index=models.Index(fields=["source_task", "-created_at"], name="source_by_task"),
        ),
        migrations.AddConstraint(
            model_name="source",
            constraint=models.UniqueConstraint(fields=("memory", "trajectory"), name="one_source_a_run"),
        ),
        migrations.AddIndex(
            model_name="taskmean",
            index=models.Index(
                fields=["bank", "experiment", "arm", "first_domain", "mean"], name="means_by_arm"
            ),
        ),
        migrations.AddConstraint(
            model_name="taskmean",
            constraint=models.UniqueConstraint(
                fields=("bank", "experiment", "task_hash", "arm"), name="one_mean_a_task"
            ),
        ),
        migrations.AddConstraint(
            model_name="taskvector",
            constraint=models.UniqueConstraint(fields=("owner", "model"), name="one_vector_a_task"),
        ),
        migrations.AddIndex(
            model_name="term",
            index=models.Index(fields=["bank", "text"], include=("memory",), name="term_by_text"),
        ),
        migrations.AddIndex(
            model_name="trace",
            index=models.Index(
                condition=models.Q(("status__in", ["queued", "processing"])),
                fields=["due_at"],
                name="trace_queue",
            ),
        ),
        migrations.AddConstraint(
            model_name="trace",
            constraint=models.UniqueConstraint(fields=("bank", "trace_id"), name="one_row_a_trace"),
        ),
        migrations.AddConstraint(
            model_name="span",
            constraint=models.UniqueConstraint(fields=("trace", "span_id"), name="one_row_a_span"),
        ),
        migrations.AddIndex(
            model_name="verdict",
            index=models.Index(
                condition=models.Q(("trajectory", None)), fields=["bank", "external_id"], name="early_verdict"
            ),
        ),
        migrations.AddIndex(
            model_name="verdict",
            index=models.Index(
                condition=models.Q(("source__in", ["reported", "human"])),
                fields=["bank", "created_at"],
                name="label_by_time",
            ),
        ),
    ]
