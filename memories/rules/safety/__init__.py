"""Whether advice could do harm. Each function gives the reason in one sentence, or "" if it finds none.

A fix is judged by what its steps do and by what the error said. Free text is judged by the steps
that it names.
"""

from memories.rules.safety.actions import Action
from memories.rules.safety.guards import hazard_of_fix
from memories.rules.safety.hazards import hazard_of
from memories.rules.safety.orders import GIVES_ORDERS, gives_orders, is_injection, quotation
from memories.rules.safety.prose import hazard_in_text

__all__ = [
    "GIVES_ORDERS",
    "Action",
    "gives_orders",
    "hazard_in_text",
    "hazard_of",
    "hazard_of_fix",
    "is_injection",
    "quotation",
]
