"""Reads a shell command well enough to say which programs it runs. It tolerates broken quoting."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from memories.rules.text import wordset
from memories.transcript import ToolCall

GLUE = wordset(
    "cd pushd popd export source . set shopt unset echo printf true false sleep exit test [ [[ read"
)
READERS = wordset(
    "ls cat head tail less more grep egrep rg ag find fd wc pwd which whereis type file stat tree sort uniq "
    "cut tr awk sed nl diff du df ps date whoami hostname uname printenv jq xargs tee od man basename dirname"
)
FILE_PROGRAMS = wordset(
    "mkdir rmdir rm cp mv ln touch chmod chown tar gzip gunzip zip unzip patch apply_patch"
)
INTERPRETERS = wordset("python node ruby perl php bash sh zsh java")
UTILITIES = GLUE | READERS | FILE_PROGRAMS
ORDINARY = UTILITIES | INTERPRETERS
HAVE_SUBCOMMANDS = wordset(
    "git gh npm pnpm yarn bun deno pip pipx uv poetry pipenv pdm conda mamba cargo go docker podman kubectl "
    "docker-compose helm terraform apt apt-get apk yum dnf brew gem bundle composer dotnet mvn gradle make "
    "just systemctl aws gcloud az rails rake alembic prisma flutter"
)
PROGRAMS = ORDINARY | HAVE_SUBCOMMANDS | {"npx", "pytest", "wget", "curl"}

_IDLE = (READERS | GLUE) - {"source", ".", "xargs", "sleep"}
_LOOKING = re.compile(r"(?:list|ls|describe|show|status|inspect|view|logs|search|whoami)(?:-|$)")
_SHELL_TOOL = re.compile(r"bash|shell|terminal|cmd|command|exec|console|^(?:z?sh|run)$", re.I)
_KEYWORDS = wordset("if then else elif fi do done while until ! { } time nohup env exec")
_INSPECTING = wordset("status diff log show list freeze ps info grep blame version --version --help")
_HEREDOC = re.compile(r"<<-?\s*['\"]?(\w++)['\"]?([^\n]{0,300}+)\n.*?(?:\n\s*\1\b|\Z)", re.S)
_TOKEN = re.compile(
    r"(?<=export )\w+=\$\([^()]*\)|\b[A-Z_]+=\$\([^()]*\)(?= +\w)"  # a variable for the command's environment
    r"""|\d?>>?&?|&>|<+|&&|\|\||[|;&\n()]|(?:\\.|"(?:\\.|[^"\\])*"|'[^']*'|[^\s|;&()<>])+""",
    re.S,
)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_SUBCOMMAND = re.compile(r"[a-z][a-z:-]*")
_MAX_LENGTH = 4000


@dataclass(frozen=True)
class Command:
    """One simple command, without its redirections."""

    words: tuple[str, ...]
    env: tuple[str, ...] = ()
    piped: bool = False
    writes: bool = False

    @property
    def bare(self) -> tuple[str, ...]:
        """The words from the program on, skipping `sudo` or `timeout 30`."""
        skip = {"sudo": 1, "timeout": 2}.get(self.words[0], 0)
        return self.words[skip:] or self.words

    @cached_property
    def program(self) -> str:
        words = self.bare
        name = re.sub(r"^(python|pip)[\d.]+$", r"\1", words[0].rsplit("/", 1)[-1])
        return (words[2] if name == "python" and words[1:2] == ("-m",) and words[2:] else name)[:60]

    @cached_property
    def arguments(self) -> tuple[str, ...]:
        words = self.bare
        return words[3:] if words[1:3] == ("-m", self.program) else words[1:]

    @cached_property
    def action(self) -> str:
        """The program with its subcommand: `git push`, `npm run build`."""
        depth = 2 if self.arguments[:1] in {("run",), ("compose",), ("pip",)} else 1
        words = self.arguments[:depth] if self.program in HAVE_SUBCOMMANDS else ()
        return " ".join([self.program, *(word for word in words if _SUBCOMMAND.fullmatch(word))])[:60]

    @property
    def operands(self) -> list[str]:
        return [word for word in self.arguments if not word.startswith("-")]

    @property
    def inspects(self) -> bool:
        """Whether the command only reports state, as `git status` does."""
        return not _INSPECTING.isdisjoint([*self.action.split()[1:], *self.arguments[:1]])

    @cached_property
    def only_looks(self) -> bool:
        """Whether the command changes nothing that outlasts its shell."""
        if self.writes or self.edits or not {"-delete", "-exec"}.isdisjoint(self.words):
            return False
        looks = self.inspects or self.action == "kubectl get" or any(map(_LOOKING.match, self.operands[:3]))
        return looks or self.program in _IDLE

    @property
    def edits(self) -> bool:
        in_place = self.program in {"sed", "perl"} and any(word.startswith("-i") for word in self.words)
        written = self.writes and self.program in {"cat", "echo", "printf"}
        return in_place or written or self.program in {"patch", "apply_patch", "tee"}


def script_of(call: ToolCall) -> str | None:
    """The command line of a call to a shell tool; None for any other tool."""
    if not _SHELL_TOOL.search(call.name):
        return None
    value = next(
        (call.arguments[k] for k in ("command", "cmd", "script", "input") if k in call.arguments), None
    )
    if isinstance(value, list) and value:
        words = [str(word) for word in value]
        return words[2] if len(words) == 3 and words[1] in {"-c", "-lc"} else shlex.join(words)
    return value if isinstance(value, str) else None


def parse(script: str) -> tuple[Command, ...]:
    text = _HEREDOC.sub(r"\2", script[: _MAX_LENGTH * 10]).replace("\\\n", " ")[:_MAX_LENGTH]
    commands = []
    for words, piped, writes in _split(text):
        env = []
        while words and (words[0] in _KEYWORDS or _ASSIGNMENT.match(words[0])):
            env.append(words.pop(0))
        if words and words[0] not in {"for", "case"} and re.fullmatch(r"(?!-)[\w./~+\[-]+", words[0]):
            commands.append(Command(tuple(words), tuple(word for word in env if "=" in word), piped, writes))
    return tuple(commands)


def main_command(commands: tuple[Command, ...]) -> Command | None:
    """The command that the line was written for: `pytest` in `cd app && pytest | tail`."""
    heads = [command for command in commands if not command.piped]
    for minor in (UTILITIES, GLUE, frozenset()):
        if major := [command for command in heads if command.program not in minor]:
            return major[-1]
    return None


def _split(text: str) -> Iterator[tuple[list[str], bool, bool]]:
    words: list[str] = []
    piped = writes = comment = False
    redirect = ""
    for token in [*_TOKEN.findall(text), "\n"]:
        comment = token != "\n" and (comment or token.startswith("#"))
        if comment:
            continue
        if token in {"&&", "||", "|", ";", "&", "\n", "(", ")"}:
            yield words, piped, writes
            words, piped, writes, redirect = [], token in {"|", "||"}, False, ""
        elif re.fullmatch(r"\d?>>?&?|&>|<+", token):
            redirect = token
        elif redirect:
            writes = writes or (redirect in {">", ">>"} and token != "/dev/null")
            redirect = ""
        else:
            words.append(token)
