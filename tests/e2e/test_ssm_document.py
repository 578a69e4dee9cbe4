import time

import pytest
from botocore.exceptions import ClientError

from harness.function import statuses, verdicts
from harness.resources import SsmDocument


@pytest.mark.parametrize("delivery", ["each", "batch"])
def test_ten_updates_delivered_in_reverse_make_one_write(aws, delivery):
    function, document = aws.start("ssm-document"), SsmDocument(aws, "repair")
    for _ in range(10):
        document.update()

    getattr(function, delivery)(aws.events("ssm-document")[::-1])

    assert document.default() == 11
    assert function.writes() == ["UpdateDocumentDefaultVersion"]


@pytest.mark.parametrize("its_event", ["delivered", "lost"])
def test_a_rollback_survives_a_duplicate_event_and_a_sweep(aws, its_event):
    function, document = aws.start("ssm-document"), SsmDocument(aws, "repair")
    document.update()
    [update] = aws.events("ssm-document")
    function.invoke(update)
    assert document.default() == 2

    document.set_default(1)
    if its_event == "delivered":
        function.each(aws.events("ssm-document"))
    outcomes = function.invoke(update) + function.sweep()

    assert document.default() == 1
    assert function.writes() == ["UpdateDocumentDefaultVersion"]
    assert "rolled-back" in {outcome["reason"] for outcome in outcomes}

    function.repair("runbook")
    assert document.default() == 1
    function.repair("runbook", "rolled-back")
    assert document.default() == 2


@pytest.mark.parametrize(("parameters", "resource"), [("shown", "runbook"), ("null", None)])
def test_a_failed_update_is_reported_as_lost(aws, parameters, resource):
    function, document = aws.start("ssm-document"), SsmDocument(aws, "repair")
    with pytest.raises(ClientError, match="InvalidDocumentContent"):
        document.update("{ not a document")
    [failure] = aws.events("ssm-document")
    if parameters == "null":
        failure["detail"]["requestParameters"] = None

    [outcome] = function.invoke(failure)

    assert (outcome["status"], outcome["reason"]) == ("attention", "lost-update")
    assert outcome["resource"] == resource
    assert function.writes() == []


def test_an_update_refused_as_a_duplicate_is_not_lost(aws):
    function, document = aws.start("ssm-document"), SsmDocument(aws, "repair")
    with pytest.raises(ClientError, match="DuplicateDocumentContent"):
        document.update(SsmDocument.document(1))

    assert statuses(function.each(aws.events("ssm-document"))) <= {"healthy", "skipped"}


def test_a_tool_that_promoted_by_itself_sees_no_write(aws):
    function, document = aws.start("ssm-document"), SsmDocument(aws, "repair")
    document.update()
    document.set_default(2)

    assert statuses(function.each(aws.events("ssm-document"))) == {"healthy"}
    assert function.writes() == []


def test_a_document_that_is_not_opted_in_is_only_reported(aws):
    function, document = aws.start("ssm-document"), SsmDocument(aws)
    document.update()

    assert statuses(function.each(aws.events("ssm-document"))) == {"would-repair"}
    assert function.writes() == []


def test_a_sweep_reports_a_version_that_no_event_announced(aws):
    function, document = aws.start("ssm-document"), SsmDocument(aws, "repair")
    document.update()

    assert "attention" in {status for status, _ in verdicts(function.sweep())}
    assert function.writes() == []


def test_it_waits_by_a_delayed_message_through_its_queue(aws):
    queue = aws.queue("aftercare-ssm-document")
    function = aws.start("ssm-document", SETTLE_SECONDS="3", QUEUE_URL=queue)
    document = SsmDocument(aws, "repair")
    document.update()

    arrival = time.monotonic()
    assert function.batch(aws.events("ssm-document")) == []
    assert document.default() == 1

    # Another environment takes the message, as it may on Lambda.
    function = aws.start("ssm-document", SETTLE_SECONDS="3", QUEUE_URL=queue)
    [resume] = aws.receive(queue, wait=15)
    assert time.monotonic() - arrival >= 2
    assert function.batch([resume]) == []
    assert document.default() == 2

    assert function.batch([resume]) == []
    assert function.writes() == ["UpdateDocumentDefaultVersion"]
    sent = [c for c in aws.relay.calls if c.caller == function.name and c.service == "sqs"]
    assert len(sent) == 1


def test_with_no_queue_it_answers_waiting_and_a_sweep_finishes(aws):
    function, document = aws.start("ssm-document", SETTLE_SECONDS="2"), SsmDocument(aws, "repair")
    document.update()

    assert statuses(function.each(aws.events("ssm-document"))) == {"waiting"}
    assert document.default() == 1

    time.sleep(2.1)
    function.sweep()
    assert document.default() == 2
