import asyncio
import subprocess
import sys
from contextlib import closing

import pytest

from flowrun.language import patience
from flowrun.language.columns import Column, ColumnType
from flowrun.language.errors import NoAnswer, RateLimited, StepError, Unreachable
from flowrun.services.environment import Environment
from flowrun.services.tables import open_tables
from flowrun.services.tables.airtable import client
from flowrun.services.tables.protocol import Search, Table
from flowrun.services.tables.quoting import where_formula
from tests.standins.airtable import BASE, KEY, AirtableStandIn
from tests.standins.server import Fault, Reply, closed_port_url

NOTES = Table("Notes")


@pytest.fixture(autouse=True)
def _notes(request):
    if "airtable" in request.fixturenames:
        request.getfixturevalue("airtable").add_table("Notes", {"n": "number"})


def tables_for(standin, home, **changes):
    return closing(open_tables(Environment({"FLOWRUN_HOME": str(home), **standin.env, **changes})))


def seed(airtable, count):
    return airtable.seed("Notes", [{"n": n} for n in range(count)])


def is_later_page(request):
    return "offset" in request.query


async def failure_of(call):
    with pytest.raises(StepError) as error:
        await call
    assert KEY not in str(error.value)
    return error.value


async def test_no_call_is_made_that_is_not_needed(real, airtable):
    ids = seed(airtable, 200)

    await real.create(NOTES, [])
    await real.update(NOTES, [])
    await real.upsert(NOTES, [], ["n"])
    await real.delete(NOTES, [])
    await real.get(NOTES, [])
    await real.missing({})
    assert airtable.requests == []

    await real.search(NOTES, Search(limit=100))
    assert len(airtable.requests) == 1
    assert [record["id"] for record in await real.get(NOTES, ids)] == ids
    assert len(airtable.requests) == 3


async def test_a_failed_page_fails_the_read(real, airtable):
    seed(airtable, 230)
    airtable.fail(Fault(Reply("Bad gateway", 502)), when=is_later_page)

    assert isinstance(await failure_of(real.search(NOTES, Search())), NoAnswer)


async def test_a_throttled_page_is_asked_for_again_alone(real, airtable):
    seed(airtable, 230)
    airtable.fail(Fault(Reply({}, 429, {"Retry-After": "0"})), when=is_later_page)

    assert len(await real.search(NOTES, Search())) == 230
    assert len(airtable.requests) == 4


async def test_an_expired_offset_starts_the_read_again_but_not_for_ever(real, airtable):
    seed(airtable, 130)
    expired = Fault(Reply({"error": {"type": "LIST_RECORDS_ITERATOR_NOT_AVAILABLE"}}, 422))
    airtable.fail(expired, when=is_later_page)

    records = await real.search(NOTES, Search(sort=["n"]))
    assert [record["fields"]["n"] for record in records] == list(range(130))

    airtable.fail(expired, when=is_later_page, times=3)
    assert (await failure_of(real.search(NOTES, Search()))).status == 422


async def test_a_formula_too_long_for_an_address_is_posted(real, airtable):
    seed(airtable, 120)

    formula = where_formula({"n": list(range(5, 1200))})
    records = await real.search(NOTES, Search(formula, sort=["-n"]))

    assert [record["fields"]["n"] for record in records] == list(range(119, 4, -1))
    assert [request.method for request in airtable.requests] == ["POST", "POST"]


@pytest.mark.parametrize(
    "fault",
    [
        Fault(apply=True),
        Fault(Reply({}), apply=True, stall=1),
        Fault(Reply({"error": {"type": "RETRIABLE_ERROR"}}, 503), apply=True),
        Fault(Reply("<html>Sign in</html>"), apply=True),
        Fault(Reply({"records": []}), apply=True),
    ],
    ids=["dropped", "time-out", "5xx", "not JSON", "wrong shape"],
)
async def test_a_write_left_in_doubt_is_sent_once(real, airtable, monkeypatch, fault):
    monkeypatch.setattr(client, "ANSWER_SECONDS", 0.4)
    airtable.fail(fault)

    assert isinstance(await failure_of(real.create(NOTES, [{"n": 1}])), NoAnswer)
    assert airtable.rows("Notes") == [{"n": 1}]
    assert len(airtable.requests) == 1


async def test_a_write_of_more_than_ten_is_never_split(real, airtable):
    with pytest.raises(ValueError, match="10 records"):
        await real.create(NOTES, [{"n": n} for n in range(11)])

    assert airtable.requests == []


@pytest.mark.parametrize(
    ("body", "headers", "pause"),
    [
        ({"errors": [{"error": "RATE_LIMIT_REACHED", "message": "Slow down."}]}, {}, 30),
        ({"error": {"type": "RATE_LIMIT_REACHED"}}, {"Retry-After": "7"}, 7),
        ({"error": "RATE_LIMIT_REACHED"}, {"Retry-After": "soon"}, 30),
    ],
)
async def test_a_rate_limit_says_how_long_to_wait(real, airtable, body, headers, pause):
    airtable.fail(Fault(Reply(body, 429, headers)))

    error = await failure_of(real.create(NOTES, [{"n": 1}]))

    assert (type(error), error.retry_after) == (RateLimited, pause)


async def test_the_monthly_cap_is_not_waited_out(real, airtable):
    airtable.monthly_calls_left = 0

    error = await failure_of(real.search(NOTES, Search()))

    assert type(error) is StepError
    assert "month" in error.message
    assert len(airtable.requests) == 1


async def test_a_refused_connection_applied_nothing(airtable, home, monkeypatch):
    monkeypatch.setattr(patience, "RECONNECT_PAUSES", (0,))
    with tables_for(airtable, home, AIRTABLE_ENDPOINT_URL=closed_port_url()) as tables:
        assert isinstance(await failure_of(tables.create(NOTES, [{"n": 1}])), Unreachable)
        assert "cannot connect to Airtable at 127.0.0.1" in str(await failure_of(tables.probe()))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"AIRTABLE_API_KEY": "patWrong"}, "does not accept the token in AIRTABLE_API_KEY"),
        ({"AIRTABLE_BASE_ID": "appGone"}, "Check the base's id (AIRTABLE_BASE_ID"),
    ],
)
async def test_a_wrong_key_or_base_names_its_variable(airtable, home, changes, words):
    with tables_for(airtable, home, **changes) as tables:
        for call in (tables.probe(), tables.search(NOTES, Search()), tables.create(NOTES, [{}])):
            assert words in str(await failure_of(call))


async def test_a_missing_table_field_or_scope_names_the_cure(real, airtable):
    table = str(await failure_of(real.search(Table("Note"), Search())))
    written = str(await failure_of(real.create(NOTES, [{"title": "x"}])))
    searched = str(await failure_of(real.search(NOTES, Search("{title} = 'x'"))))
    airtable.scopes -= {"data.records:write", "schema.bases:write"}

    assert 'has no table "Note"\nDid you mean "Notes"? `flowrun setup FLOW`' in table
    assert all("title" in text and "`flowrun setup FLOW`" in text for text in (written, searched))
    assert "data.records:write" in str(await failure_of(real.create(NOTES, [{"n": 1}])))
    assert "schema.bases:write" in str(await failure_of(real.set_up({"New": {}})))


async def test_a_reply_that_echoes_the_key_is_masked(real, airtable):
    airtable.fail(Fault(Reply({"error": {"type": "ODD", "message": f"Bearer {KEY}"}}, 400)))

    assert "Bearer ***" in str(await failure_of(real.search(NOTES, Search())))


@pytest.mark.parametrize("table", [Table(".."), Table(""), Table("bases", base="meta")])
async def test_a_name_cannot_lead_to_another_address(real, airtable, table):
    await failure_of(real.search(table, Search()))

    assert airtable.requests == []


async def test_a_netrc_file_does_not_replace_the_token(real, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login someone password else")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))

    assert await real.probe() == "1 table"


async def test_set_up_makes_every_type_and_a_fit_primary_field(real, airtable):
    kinds = [
        "checkbox",
        *(kind for kind in ColumnType.__args__ if kind not in ("checkbox", "other")),
    ]
    declared = {
        "All": {kind: Column(kind) for kind in kinds},
        "Flags": {"name": Column("checkbox")},
    }

    assert await real.missing(declared) == ['the table "All"', 'the table "Flags"']
    assert await real.set_up(declared) == ['the table "All"', 'the table "Flags"']
    assert list(airtable.table("All").fields) == ["text", "checkbox", *kinds[2:]]
    assert list(airtable.table("Flags").fields) == ["Name_", "name"]
    assert len(airtable.requests) == 4


async def test_a_column_of_another_type_is_left_to_be_added_by_hand(real, airtable):
    declared = {"Orders": {"customer": Column("other"), "name": Column("text")}}
    by_hand = 'the field "customer" in "Orders" (add it by hand in Airtable)'

    assert await real.missing(declared) == ['the table "Orders"', by_hand]
    assert await real.set_up(declared) == ['the table "Orders"']
    assert await real.missing(declared) == [by_hand]
    assert list(airtable.table("Orders").fields) == ["name"]


async def test_an_older_base_keeps_all_it_has_and_stays_usable(real, airtable):
    author = airtable.add_collaborator("Owner", "owner@example.com")
    fields = {
        "record_id": "formula",
        "author": "singleCollaborator",
        "Message": "multilineText",
        "type": ("singleSelect", ["memory"]),
    }
    airtable.add_table("History", fields, views={"Typed": "{type}"})
    first, _ = airtable.seed("History", [{"author": {"id": author["id"]}, "type": "memory"}, {}])
    declared = {
        "History": {
            "author": Column("collaborator"),
            "message": Column("long_text"),
            "type": Column("select", ("memory", "task")),
            "author_name": Column("text"),
        }
    }

    assert await real.set_up(declared) == ['the field "author_name" in "History"']
    assert await real.missing(declared) == [
        'the field "message" in "History" (Airtable has "Message": spell the two alike)',
        'the choice "task" of the field "type" in "History" (add it by hand in Airtable)',
    ]
    [record] = await real.search(Table("History"), Search(view="Typed"))
    assert record["fields"] == {"record_id": first, "author": author, "type": "memory"}
    assert "computed" in str(await failure_of(real.create(Table("History"), [{"record_id": "x"}])))


async def test_bases_are_read_to_the_last_page(real, airtable):
    airtable.bases |= {f"app{n}": [] for n in range(1000)}

    bases = await real.bases()

    assert [base["id"] for base in bases] == list(airtable.bases)


async def test_five_requests_go_at_once_and_no_more_in_a_second(home):
    with AirtableStandIn() as standin, tables_for(standin, home) as tables:
        standin.add_table("Notes", {"n": "number"})
        standin.latency = 0.5
        writes = [asyncio.create_task(tables.create(NOTES, [{"n": n}])) for n in range(7)]

        await asyncio.wait(writes, return_when=asyncio.FIRST_COMPLETED)
        assert len(standin.requests) == 5
        await asyncio.gather(*writes)
        assert (len(standin.rows("Notes")), standin.throttled) == (7, 0)


def test_processes_that_share_a_state_folder_share_the_limit(home, monkeypatch):
    program = """
import asyncio, os, pyairtable
from flowrun.services.environment import Environment
from flowrun.services.tables import open_tables
from flowrun.services.tables.protocol import Table
tables = open_tables(Environment(os.environ))
print(flush=True)
input()
for n in range(4):
    asyncio.run(tables.create(Table("Notes"), [{"n": n}]))
"""
    with AirtableStandIn() as standin:
        standin.add_table("Notes", {"n": "number"})
        for name, value in standin.env.items():
            monkeypatch.setenv(name, value)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        children = [subprocess.Popen([sys.executable, "-c", program], **pipes) for _ in range(2)]
        for child in children:
            child.stdout.readline()
        for child in children:
            child.stdin.write(b"\n")
        for child in children:
            child.communicate()

        assert (len(standin.rows("Notes")), standin.throttled) == (8, 0)


async def test_the_stand_in_locks_out_a_client_that_keeps_no_pace(real, airtable):
    await real.create(NOTES, [{"n": 0}])
    airtable.lock_out = 30

    writes = [real.create(NOTES, [{"n": n}]) for n in range(12)]
    outcomes = await asyncio.gather(*writes, return_exceptions=True)

    assert any(isinstance(outcome, RateLimited) for outcome in outcomes)


@pytest.mark.parametrize("content", ["", '{"format": 1, "busy_until": [9e9, 9e9, 9e9, 9e9, 9e9]}'])
async def test_a_torn_pace_file_or_a_clock_set_back_holds_nothing_up(real, home, content):
    await real.probe()
    (home / "pace" / f"{BASE}.json").write_text(content)

    assert await asyncio.wait_for(real.probe(), 10) == "1 table"
