import psycopg
import pytest
from django.db import DataError, OperationalError, connection, transaction

from memories.db.sql import fetch
from memories.models import Bank

RENAME = "UPDATE memories_bank SET name = %(name)s RETURNING name"


@pytest.mark.django_db(transaction=True)
def test_a_first_statement_is_part_of_its_transaction_and_outlives_the_rollback():
    Bank.objects.all().delete()
    Bank.objects.create(name="old")
    with transaction.atomic():
        assert fetch(RENAME, {"name": "new"}) == [("new",)]
        transaction.set_rollback(True)
    assert Bank.objects.get().name == "old"
    assert fetch(RENAME, {"name": "newer"}) == [("newer",)]


@pytest.mark.django_db
def test_a_statement_that_failed_in_a_savepoint_runs_after_it():
    with pytest.raises(DataError), transaction.atomic():
        fetch("SELECT 6 / %(n)s", {"n": 0})
    assert fetch("SELECT 6 / %(n)s", {"n": 2}) == [(3,)]


@pytest.mark.django_db
def test_a_parameter_may_change_its_type():
    values = [1, 2**40, None, 1]
    assert [fetch("SELECT %(n)s::bigint", {"n": value})[0][0] for value in values] == values


@pytest.mark.django_db
def test_a_connection_keeps_a_bounded_number_of_statements():
    connection.ensure_connection()
    most = connection.connection.prepared_max
    numbers = list(range(most + 5)) * 2
    assert [fetch(f"SELECT {number}", {})[0][0] for number in numbers] == numbers
    assert 0 < fetch("SELECT count(*) FROM pg_prepared_statements", {})[0][0] <= most + 1  # and this one


@pytest.mark.django_db(transaction=True)
def test_errors_are_djangos_and_a_lost_connection_is_an_outage():
    with pytest.raises(DataError, match="division by zero"):
        fetch("SELECT 1 / %(n)s", {"n": 0})
    [(backend,)] = fetch("SELECT pg_backend_pid()", {})
    with psycopg.connect(**connection.get_connection_params()) as other:
        other.execute("SELECT pg_terminate_backend(%s, 5000)", [backend])
    for _ in range(2):
        with pytest.raises(OperationalError):
            fetch("SELECT pg_backend_pid()", {})
    connection.close()
    assert fetch("SELECT pg_backend_pid()", {}) != [(backend,)]
