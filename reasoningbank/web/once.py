"""Every form of a bank's pages acts once, however often it is sent.

A page puts a random `once` in its forms. The first request with that value and those fields is carried out.
A repeat waits for it, and gets the same answer: the same redirect, message, cookies or newly made key. The
answer is stored encrypted with a key that is derived from the request, which only the browser has.
"""

import hashlib
import json
import time
from base64 import urlsafe_b64encode

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils import timezone

from memories.access import submissions
from memories.access.addresses import bank_named_in
from memories.api.problems import outage_behind
from memories.errors import Conflict, Refusal, Unavailable
from memories.models import Submission
from memories.views.policy import Handler
from reasoningbank.web.refusals import refused

PATIENCE_SECONDS, PAUSE_SECONDS = 60, 0.05
# A page, such as one that shows a new key, may be reloaded. A redirect is repeated only for a double click.
REDIRECT_SECONDS = 30

SENT_BEFORE = "This form was sent before, and was carried out then. Open the page again to repeat that."
UNDER_WAY = "This form was sent before, and that has not finished. Open the page again to see how far it is."


def once(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        if request.method != "POST" or not bank_named_in(request.path) or not request.POST.get("once"):
            return get_response(request)
        try:
            return _answer(request, get_response)
        except Exception as error:
            if refusal := error if isinstance(error, Refusal) else outage_behind(error):
                return refused(request, refusal)
            raise

    return middleware


def _answer(request: HttpRequest, get_response: Handler) -> HttpResponse:
    secret = _secret(request)
    cipher, name = Fernet(urlsafe_b64encode(secret)), hashlib.sha256(secret).hexdigest()
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        submission, is_first = Submission.objects.get_or_create(digest=name)
        if is_first:
            return _carry_out(request, get_response, submission, cipher)
        if submission.answer is not None:
            return _repeat(bytes(submission.answer), cipher)
        if time.monotonic() > deadline:
            raise Unavailable(UNDER_WAY)
        time.sleep(PAUSE_SECONDS)


def _secret(request: HttpRequest) -> bytes:
    sent = [
        request.get_full_path(),
        request.COOKIES.get(settings.SESSION_COOKIE_NAME),
        [*request.POST.lists()],
    ]
    hashed = hashlib.sha256(json.dumps(sent).encode())
    for file in request.FILES.values():
        for chunk in file.chunks():  # type: ignore[union-attr]
            hashed.update(chunk)
        file.seek(0)  # type: ignore[union-attr]
    return hashed.digest()


def _carry_out(
    request: HttpRequest, get_response: Handler, submission: Submission, cipher: Fernet
) -> HttpResponse:
    """Answer, and keep the answer. A form that was refused, or only downloads, may be sent again."""
    response = get_response(request)
    if response.status_code >= 400 or response.streaming or not request.user.is_authenticated:
        submission.delete()
        return response
    cookies = [cookie.OutputString() for cookie in response.cookies.values()]
    answer = [response.status_code, dict(response.headers), cookies, response.text]
    submission.answer = cipher.encrypt(json.dumps(answer).encode())
    submission.sent_at = timezone.now()
    submission.save()
    return response


def _repeat(answer: bytes, cipher: Fernet) -> HttpResponse:
    try:
        status, headers, cookies, text = json.loads(cipher.decrypt(answer, submissions.ANSWER_SECONDS))
        response = HttpResponse(text, status=status, headers=headers)
        if "Location" in headers:
            cipher.decrypt(answer, REDIRECT_SECONDS)
            response = HttpResponseRedirect(headers["Location"], headers=headers)
    except InvalidToken:
        raise Conflict(SENT_BEFORE) from None
    for cookie in cookies:
        response.cookies.load(cookie)
    return response
