"""Reading JSON bodies, within the limits on their size and depth."""

import json
from typing import Any

from django.conf import settings
from django.http import HttpRequest
from ninja.parser import Parser

from memories.errors import Invalid, Refusal, TooLarge
from memories.formats.json_limits import has_too_many_values, is_deeper, most_values


class JsonParser(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        try:
            body = json.loads(decode_within_limits(request.body))
            too_deep = is_deeper(body, settings.MAX_NESTING)
        except RecursionError:
            too_deep = True
        except ValueError as error:
            raise Refusal(f"The body is not valid JSON: {error}.") from None
        if too_deep:
            raise Invalid(f"body: It is nested more than {settings.MAX_NESTING} levels deep.")
        if not isinstance(body, dict):
            raise Invalid("body: It must be a JSON object.")
        return body


def decode_within_limits(body: bytes) -> str:
    """Decode a JSON body. Raises TooLarge if it has too many values to parse safely."""
    try:
        text = body.decode(json.detect_encoding(body), "surrogatepass")
    except UnicodeDecodeError as error:
        raise Refusal(f"The body is not valid JSON: {error}.") from None
    if has_too_many_values(text, limit := most_values(settings.MAX_BODY_BYTES)):
        raise TooLarge(f"The body holds more than the limit of {limit:,} JSON values.")
    return text
