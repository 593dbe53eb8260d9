"""`/metrics`: the figures of the API key's bank, in Prometheus's format."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from analytics.gauges import gauges
from memories.api.base import READ
from memories.api.problems import problem
from memories.models import Bank


@dataclass(frozen=True)
class _BankCollector:
    bank: Bank

    def collect(self) -> Iterator[GaugeMetricFamily]:
        for gauge in gauges(self.bank):
            labels = ["bank", gauge.label] if gauge.label else ["bank"]
            family = GaugeMetricFamily(f"reasoningbank_{gauge.name}", gauge.meaning, labels=labels)
            for name, value in gauge.values.items():
                family.add_metric([self.bank.name, name][: len(labels)], value)
            yield family


@csrf_exempt
@require_safe
@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    try:
        text = generate_latest(_BankCollector(READ(request).bank))
    except Exception as error:
        return problem(request, error)
    return HttpResponse(text, content_type=CONTENT_TYPE_PLAIN_0_0_4)
