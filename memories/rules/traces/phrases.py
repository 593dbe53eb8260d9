"""The words in which programs and services say that something failed, or that it went well."""

import re

# A whole answer that says no. It is sought in an answer's first sentence.
_REFUSALS = (
    r"\b(?:could(?: not|n't)|can(?:not| not|'t)|unable to|failed|not (?:be )?(?:found|allowed|permitted)"
    r"|no (?:permission|access)"
    r"|not (?:successful|authori[sz]ed|supported|eligible|possible|recogni[sz]ed|valid"
    r"|available)|(?:un|in)(?:valid|sufficient)"
    r"|(?:does|do) ?n[o']t (?:exist|have (?:\w+ ){0,2}(?:permission|access"
    r"|right))|no such|no longer|unknown \w+"
    r"|(?:was|were|has been|is) (?:declined|rejected|refused|blocked|locked|unsuccessful|required|missing)"
    r"|denied|forbidden|unauthori[sz]ed|unavailable|timed out|timeout|exceed(?:s|ed)|has expired|went wrong"
    r"|already (?:exists|been|in use|taken|booked)|must (?:be|not)"
    r"|missing required|too many|bad (?:request|gateway)"
    r"|(?:connection|access) (?:refused|reset)|violates|syntax error|(?:internal|server) error|try again"
    r"|(?:was|were|has|have) not (?:been )?(?:sent|saved|created|updated|applied|processed|booked"
    r"|made|issued|changed|deleted|placed|cancell?ed|added|charged|completed|scheduled)"
    r"|no changes? (?:was |were )?(?:made|saved)|nothing was \w+ed|can only be|^only [^.]{1,60} (?:can|may)"
    r"|may not|conflicts with|(?:limit|quota) (?:\w+ ){0,2}reached|reached (?:\w+ ){0,4}(?:limit|quota))\b"
)
# The same in German, French, Spanish, Portuguese, Italian, Dutch, Polish, Turkish, Russian, Chinese,
# Japanese and Korean: error, failed, cannot, not found, invalid, denied.
_ABROAD = (
    r"\bfehler\b|fehlgeschlagen|\bk[oa]nn(?:te|ten)?\b.{0,60}\bnicht\b"
    r"|nicht (?:gefunden|möglich|erlaubt|zulässig)"
    r"|ungültig|verweigert|existiert nicht|keine berechtigung|abgelehnt"
    r"|\berreur\b|échec|échoué|impossible d|introuvable|n'existe pas|n'a pas pu"
    r"|ne peut pas|non valide|invalide"
    r"|refusée?\b|n'est pas reconnu|aucun fichier|non accordée"
    r"|no se (?:pud|pued|ha podido|encontr|encuentra|reconoce)|no existe"
    r"|no (?:es )?válid|inválid|denegad|rechazad"
    r"|\bfall[óo]\b|no (?:fue|es) posible|no puede|no encontrad"
    r"|\berro\b|\bfalh(?:a|ou)\b|não (?:foi possível|é possível|pode|encontrad"
    r"|foi encontrad|existe)|\bnegad[oa]"
    r"|\berrore\b|impossibile|non (?:riuscit|trovat|valid|esiste|è (?:stato )?possibile)|\bnegato"
    r"|\bfout\b|mislukt|niet gevonden|\bkan\b.{0,60}\bniet\b|ongeldig|geweigerd"
    r"|\bbłąd\b|nie (?:można|udało się|znaleziono|istnieje)|nieprawidłow|odmowa"
    r"|\bhata\b|başarısız|bulunamadı|geçersiz|reddedildi|\w[ıiuü][ln][ae]m[ae]d[ıi]\b"
    r"|ошибка|не удалось|не выполнен|превышен|невозможно|не найден"
    r"|не существует|отказано|недопустим|недостаточно|нет такого"
    r"|错误|錯誤|失败|失敗|无法|無法|找不到|不存在|无效|拒绝|不是内部或外部命令|不足|没有那个"
    r"|エラー|できません|見つかりません|存在しません|無効|拒否|ありません"
    r"|오류|실패|수 없|존재하지 않|거부"
)
_REFUSAL = re.compile(f"{_REFUSALS}|{_ABROAD}", re.IGNORECASE)
_FOREIGN = re.compile(_ABROAD, re.IGNORECASE)
# The tool itself did not work, as opposed to an answer of "no".
_BREAKDOWN = re.compile(
    r"\b(?:could(?: not|n't)|unable to|failed to|timed out|try again|went wrong|(?:service|temporarily) "
    r"unavailable|not found|unauthori[sz]ed|is required|invalid \w+ format)\b",
    re.IGNORECASE,
)
_HTTP_ERROR = re.compile(r"(?:HTTP\S* (?:error )?|status(?: code)?:? )?[45]\d\d\b", re.IGNORECASE)
_APOLOGY = re.compile(
    r"(?:(?:we're |we are |i'm |i am )?sorry|unfortunately|oops"
    r"|leider|désolé\w*|lo sentimos|lamentablemente|infelizmente|purtroppo|helaas|niestety"
    r"|к сожалению)\b",
    re.IGNORECASE,
)
_NONE_OF_IT = re.compile(
    r"^(?:no|0|none|nothing|keine|aucun\w*|ningún|ninguna|nenhum\w*"
    r"|nessun\w*)\b(?! such| se | existe| fue | es | puede| permission| access)"
    r"|\b(?:no|0|without|ohne|sans|sin|sem|senza) (?:err|fail|fehler)|(?:errors?|failed|fehler)\W{1,3}0\b"
    r"|^\W*(?:warn|note|notice|info|hint|tip|deprecat|avertissement|advertencia|aviso|警告)"
    r"|(?<!not )\bsuccess|(?<!nicht )erfolgreich|succès|éxito|sucesso|\bуспешно|(?<![不未])成功"
    # It opens by saying what was done.
    r"|^(?:(?!not |no |never |already |nothing |cannot |could)\w+ ){0,2}"
    r"(?:created|booked|added|removed|deleted"
    r"|updated|saved|sent|set to|cancell?ed|scheduled)\b(?!.*\b(?:but|failed)\b)",
    re.IGNORECASE,
)
_QUOTED = re.compile(r""""[^"]*"|(?<!\w)'[^']*'|“[^”]*”""")
_SENTENCE = re.compile(r"(?<=[.!?])\s|(?<=。)")
_LONGEST_SENTENCE = 240

# A line of a command's output that reports a failure, whatever else is printed.
_FAILURE = re.compile(
    r"\W{0,4}(?:FAIL(?:ED|URE)?\b|(?:INFO\] )?BUILD FAIL|CONFLICT \(|E: |\[?(?:ERROR|FATAL)\b"
    r"|ERR(?:\b|_[A-Z])|\w+ aborted!|\(error\)|ORA-\d|Msg \d+, Level"
    r"|(?i:(?:\w+ ){0,3}(?:error|fatal|failed|exception|panic)(?: ?\[[\w/-]+\]"
    r"| \(\w+\)| [A-Z]*\d+)?[:!](?! *0\b))"
    r"|(?i:error|failed) (?:during|from|in|at|on|when|while|to|with|response)\b|(?i:exception in thread)"
    r"|(?:Killed|Aborted|Segmentation fault|Terminated|Access is denied)\b"
    r"|usage: |remote: error|! \[(?:remote )?rej)"
    r"|\s*[✖✘✗×❌⨯] (?!.*\(0 errors)"
    r"|.{0,200}?(?:\*\*\* .*(?:Error \d|Stop\.)|: (?:fatal )?error\b"
    r"|curl: \(\d+\)|FullyQualifiedErrorId|FAILED!"
    r"|\b(?:failed|unreachable)=[1-9]|is not recognized as|panicked at|\.go:\d+:\d+: |core dumped"
    r"|undefined reference"
    r"|(?i:\b[1-9]\d* (?:errors?|failures?|failed|failing)\b|\b(?:errors|failures|failed): +[1-9]"
    r"|(?:exit(?:ed)?|returned|failed)(?: with)?(?: a)?(?: non-zero)?(?: exit)? (?:code|status):? [1-9]\d*"
    r"(?! ?\w)"
    r"|exited with [1-9]|\.{3} ?failed$|\bgave up after|\bis unhealthy|^5\d\d[ -]5\.\d\.\d"
    r"|\b(?:build|deploy|migration|install|compil|upgrade|release|rollout|command|job|task|push|step)\w* "
    r"(?:has |have )?(?:failed|aborted)|rolled back|rolling back))"
)
# A line with which a command sums up that it did its job.
_SUCCESS = re.compile(
    r"\W{0,12}(?:OK\b|ok\s|PASS\b|Passed!|BUILD SUCCE|Finished\b|test result: ok|Done\b|[✓✔✅])"
    r"|.{0,200}?(?i:\b\d+ (?:passed|passing)\b|\b0 (?:failures|errors|failed)\b"
    r"|\bsuccess(?:ful(?:ly)?)?\b|succeeded"
    r"|(?<!not )\bcompleted?\b|\badded \d+ packages|\bbuilt in\b|up to date|\bfailed=0)"
)
_DENIED_SUCCESS = re.compile(r"(?i)\b(?:not|never|n't) (?:\w+ )?success|with errors")


def is_refusal(text: str) -> bool:
    """Whether a service's short answer opens by saying that it did not do what was asked."""
    opening = _SENTENCE.split(_QUOTED.sub("…", text[:1000].strip().replace("’", "'")), maxsplit=1)[0]
    if len(opening) > _LONGEST_SENTENCE or _NONE_OF_IT.search(opening):
        return False
    return bool(_APOLOGY.match(opening) or _REFUSAL.search(opening))


def is_breakdown(line: str) -> bool:
    return bool(_BREAKDOWN.search(line[:_LONGEST_SENTENCE]))


def is_http_error(line: str) -> bool:
    return bool(_HTTP_ERROR.match(line))


def reports_failure(line: str) -> bool:
    if _FAILURE.match(line):
        return not re.match(r"(?i)\W*warn", line)
    return len(line) <= _LONGEST_SENTENCE and bool(_FOREIGN.search(line)) and not _NONE_OF_IT.search(line)


def reports_success(line: str) -> bool:
    return bool(_SUCCESS.match(line)) and not _DENIED_SUCCESS.search(line)
