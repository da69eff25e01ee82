"""Secrets and the ledger's store, through the real boto3, against the answers that AWS documents."""

import pytest
from botocore.stub import Stubber

from snowdock.errors import SetupFault, Transient
from snowdock.ledger.store import Conflict, Throttled, Write
from snowdock.runtime.aws.queues import SqsQueues
from snowdock.runtime.aws.secrets import SecretsManager
from snowdock.runtime.aws.store import DynamoStore
from snowdock.runtime.logins import with_current_secret


@pytest.fixture
def secrets_manager(aws):
    """Fails any request that a test has not given an answer for."""
    with Stubber(aws.client("secretsmanager")) as stubber:
        yield stubber
        stubber.assert_no_pending_responses()


def answer_with(stubber, *passwords):
    for password in passwords:
        reply = {"SecretString": f'{{"password": "{password}"}}'}
        stubber.add_response("get_secret_value", reply, {"SecretId": "dev/shop"})


class Server:
    def __init__(self, password):
        self.password, self.tried = password, []

    def log_in(self, secret):
        self.tried.append(secret["password"])
        if secret["password"] != self.password:
            raise SetupFault("The password is wrong.")
        return "a session"


def test_a_secret_is_fetched_once_until_it_stops_working(aws, secrets_manager):
    secrets, server = SecretsManager(aws, "dev"), Server("old")
    answer_with(secrets_manager, "old", "new")
    for password in ("old", "old", "new", "new"):
        server.password = password
        assert with_current_secret(secrets, "shop", server.log_in) == "a session"
    assert server.tried == ["old", "old", "old", "new", "new"]


def test_a_wrong_password_is_not_tried_twice(aws, secrets_manager):
    server = Server("right")
    answer_with(secrets_manager, "wrong", "wrong")
    with pytest.raises(SetupFault, match="password is wrong"):
        with_current_secret(SecretsManager(aws, "dev"), "shop", server.log_in)
    assert server.tried == ["wrong"]


@pytest.mark.parametrize(
    ("code", "kind", "words"),
    [
        ("ResourceNotFoundException", SetupFault, r"dev/shop cannot be read \(ResourceNotFoundException\)"),
        ("AccessDeniedException", SetupFault, r"dev/shop cannot be read \(AccessDeniedException\)"),
        ("InternalServiceError", Transient, "InternalServiceError"),
    ],
)
def test_a_missing_secret_needs_a_person_and_an_outage_does_not(aws, secrets_manager, code, kind, words):
    secrets_manager.add_client_error("get_secret_value", code)
    with pytest.raises(kind, match=words):
        SecretsManager(aws, "dev")("shop")


@pytest.mark.parametrize(
    "reply", [{"SecretString": "hunter2"}, {"SecretString": "[1]"}, {"SecretBinary": b"\xffhunter2"}]
)
def test_a_secret_that_is_no_json_object_is_not_quoted(aws, secrets_manager, reply):
    secrets_manager.add_response("get_secret_value", reply)
    with pytest.raises(SetupFault, match="not a JSON object") as caught:
        SecretsManager(aws, "dev")("shop")
    assert "hunter2" not in str(caught.value) and caught.value.__context__ is None


@pytest.mark.parametrize(
    ("codes", "kind"),
    [
        (["None", "ConditionalCheckFailed"], Conflict),
        (["None", "TransactionConflict"], Conflict),
        (["None", "ThrottlingError"], Throttled),
        (["None", "ProvisionedThroughputExceeded"], Throttled),
        (["ThrottlingError", "ConditionalCheckFailed"], Conflict),
    ],
)
def test_a_throttled_transaction_is_not_a_lost_race(aws, codes, kind):
    reasons = {"CancellationReasons": [{"Code": code} for code in codes]}
    with Stubber(aws.client("dynamodb")) as dynamodb, pytest.raises(Transient) as caught:
        dynamodb.add_client_error("transact_write_items", "TransactionCanceledException", modeled_fields=reasons)
        DynamoStore(aws, "ledger").write([Write(("a", "1"), "r", None), Write(("a", "2"), "r", None)])
    assert caught.type is kind


@pytest.mark.parametrize(("operation", "items"), [("delete_item", 1), ("transact_write_items", 2)])
@pytest.mark.parametrize(
    ("code", "kind"),
    [
        ("ProvisionedThroughputExceededException", Throttled),
        ("ThrottlingException", Throttled),
        ("RequestLimitExceeded", Throttled),
        ("InternalServerError", Transient),
    ],
)
def test_a_request_that_is_throttled_as_a_whole_is_the_same_kind(aws, operation, items, code, kind):
    with Stubber(aws.client("dynamodb")) as dynamodb, pytest.raises(Transient) as caught:
        dynamodb.add_client_error(operation, code)
        DynamoStore(aws, "ledger").write([Write(("a", str(number)), "r", None) for number in range(items)])
    assert caught.type is kind


def test_a_dead_letter_is_sent_again_with_a_mark_and_a_foreign_one_as_it_is(aws):
    letters = [{"Body": body, "ReceiptHandle": "r"} for body in ('{"feed": "a"}', "[1]", "text")]
    bodies = ['{"feed": "a", "redriven": true}', "[1]", "text"]
    entries = [{"Id": str(number), "MessageBody": body} for number, body in enumerate(bodies)]
    with Stubber(aws.client("sqs")) as sqs:
        sqs.add_response("receive_message", {"Messages": letters})
        sqs.add_response("send_message_batch", {"Successful": [], "Failed": []}, {"QueueUrl": "q", "Entries": entries})
        for _ in letters:
            sqs.add_response("delete_message", {})
        assert SqsQueues(aws, "").redrive("q") == 3
