"""Where each program takes a password among its arguments.

Flags with telling names, such as `--password`, need no entry: they are found for any program.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from memories.rules.redaction.names import is_stand_in, looks_like_password
from memories.rules.redaction.patterns import PLACEHOLDER_START

_X = r"((?!-)\S+)"
_USER = r"[^\s:]*"
# MySQL joins the password to `-p`. After `-p` and a space comes a database name, or a password by mistake.
# The lookahead excludes options of `find`, as in `find -name mysql -print`.
_JOINED = r" -p(?!(?:rint[0f]?|erm|ath|rune)\b)(\S{3,})| -p (?P<unsure>\S+)"


def _after(flags: str) -> str:
    """A pattern for the value of one of these short flags, joined to the flag or not."""
    return rf" -[{flags}][ =]?{_X}"


# Patterns by program, matched on the arguments with a space before each and none inside. A group is the
# password. One named `unsure` counts only if it looks like a password.
_TAKES = {
    "mysql mysqldump mysqlimport mysqlshow mysqlcheck mysqlpump mysqlbinlog mysqlslap mysqlsh "
    "mysql_upgrade mariadb mariadb-dump mariabackup xtrabackup mycli 7z 7za 7zz rar unrar": _JOINED,
    "mysqladmin mariadb-admin": rf"{_JOINED}| password {_X}$",
    "sshpass": rf"^(?: -v| -P \S+)*{_after('p')}",
    "docker podman nerdctl buildah skopeo helm oras crane regctl az oc cf fly": (
        rf"^(?: \S+){{0,2}} login\b.*?{_after('p')}"
    ),
    "mongo mongosh mongodump mongorestore mongoexport mongoimport mongostat cqlsh cypher-shell beeline "
    "rabbitmqadmin couchbase-cli twine mydumper myloader useradd usermod rdesktop evil-winrm": _after("p"),
    "sqlcmd osql isql tsql bcp mssql-cli ipmitool mosquitto_pub mosquitto_sub zip unzip": _after("P"),
    "redis-cli redis-benchmark valkey-cli keydb-cli": rf" -a {_X}| (?i:auth) (?:\S+ )?{_X}$",
    "ldapsearch ldapadd ldapmodify ldapdelete ldapwhoami ldapcompare": _after("w"),
    "ldappasswd slappasswd": _after("was"),
    "snmpget snmpset snmpwalk snmpbulkwalk": rf" -[cAX] {_X}",
    "ssh-keygen": rf" -[NP] {_X}",
    "plink pscp psftp putty": rf" -pw {_X}",
    "curl": rf" (?:-[a-zA-Z]*[uU] ?|--(?:proxy-)?user[ =]){_USER}:(\S+)| --(?:oauth2-bearer|pass) {_X}",
    "http https xh": rf" (?:-a|--auth)[ =]{_USER}:(\S+)",
    "ab etcdctl": rf" (?:-A|--user)[ =]{_USER}:(\S+)",
    "lftp": r" -u ?[^\s,]+,(\S+)",
    "smbclient rpcclient smbget winexe": r" (?:-U ?|--user[ =])[^\s%]+%(\S+)",
    "xfreerdp cmdkey": r" /p(?:ass)?:(\S+)",
    "sqlplus sqlldr expdp impdp rman": r" (?:userid=)?\w+/([^\s@/]+)(?=@| as |$)",
    "openssl": rf" pass:(\S+)| -k {_X}|^ passwd(?: -salt \S+| -\w+)*+(?<!-in) {_X}",
    "htpasswd mosquitto_passwd": (
        r"^(?=.* -[a-zA-Z]*b)(?: -C \d+| -\w+)++ \S+(?: [^\s>]+)? ([^\s>]+)(?= \d?>|$)"
    ),
    "rabbitmqctl": rf" (?:add_user|change_password|authenticate_user) \S+ {_X}",
    "wpa_passphrase": rf"^ \S+ {_X}",
    "nmcli": rf" password {_X}",
    "net": r"^ user \S+ ([^\s/]+)(?= /|$)|^ use .* /user:\S+ ([^\s/]+)|^ use .* ([^\s/\\]+) /user:",
    "security": rf"^ add-\w+-password.*? -w {_X}|^ \w+-keychain -p {_X}",
    "gh": rf"^ secret set .*?(?:-b|--body)[ =]{_X}",
    "vault": r"^ login (?P<unsure>[^\s=]+)$",
    "mc": rf"^ alias set \S+ \S+ \S+ {_X}",
    "nuget": rf" -k {_X}",
    "convertto-securestring": rf"^(?=.* -AsPlainText)(?: -AsPlainText| -Force| -String)* {_X}",
}
PROGRAMS = {name: re.compile(pattern) for names, pattern in _TAKES.items() for name in names.split()}
MAX_ARGUMENTS = 64
_MAX_ARGUMENT = 512
# Docker's port mapping is no password: `docker run --name mysql -p 3306:3306`.
_PORTS = re.compile(r"(?:[\d.]+:)?\d+:\d+(?:/\w+)?")


def passwords_in(program: str, arguments: Sequence[str]) -> Iterator[tuple[int, int, int]]:
    """For each password, the index of its argument, and its start and end there."""
    words = ["_".join(re.split(r"\s", argument[:_MAX_ARGUMENT])) or "*" for argument in arguments]
    starts = list(accumulate((len(word) + 1 for word in words), initial=1))
    for match in PROGRAMS[program].finditer("".join(f" {word}" for word in words)):
        group = match.lastindex or 0
        value = match[group]
        if is_stand_in(value) or value.startswith(PLACEHOLDER_START[:4]) or _PORTS.fullmatch(value):
            continue
        if match.lastgroup != "unsure" or looks_like_password(value):
            index = bisect_right(starts, match.start(group)) - 1
            start, end = (position - starts[index] for position in match.span(group))
            yield index, start, len(arguments[index]) if end == _MAX_ARGUMENT else end
