import psycopg
import pytest
from django.db import connection


def ask(query):
    with connection.cursor() as cursor:
        cursor.execute(query)
        return cursor.fetchone()[0]


@pytest.mark.django_db
def test_the_database_has_pgvector_and_listens_on_no_port():
    assert ask("SELECT count(*) FROM pg_available_extensions WHERE name = 'vector'") == 1
    assert ask("SHOW listen_addresses") == ""


@pytest.mark.django_db(transaction=True)
def test_a_dropped_connection_is_replaced_before_it_is_used():
    dropped = ask("SELECT pg_backend_pid()")
    connection.close()
    with psycopg.connect(**connection.get_connection_params()) as other:
        other.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
            " WHERE datname = current_database() AND pid <> pg_backend_pid()"
        )

    assert ask("SELECT pg_backend_pid()") != dropped
