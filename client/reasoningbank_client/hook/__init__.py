"""`reasoningbank-hook`, which connects Claude Code, Codex and Gemini CLI to a bank.

It starts on every prompt, so an event imports no more than it needs, and never `typing`, `pathlib`,
`dataclasses` or `http.client`: together they would double its start-up.
"""

import gc
import sys


def main() -> int:
    """With no command, answer the event on standard input. That always gives 0."""
    agent = sys.argv[2] if len(sys.argv) == 3 and sys.argv[1] == "--agent" else ""
    if (sys.argv[1:] and not agent) or (sys.stdin and sys.stdin.isatty()):
        from .commands import run

        return run(sys.argv[1:])
    try:
        from .events import answer

        answer(sys.stdin.buffer.read(), agent)
    except (Exception, KeyboardInterrupt) as error:  # no fault of ours may disturb the conversation
        from .files import note_problem

        note_problem(f"{type(error).__name__}: {error}")
    gc.freeze()  # the process ends now, and need not collect first
    return 0
