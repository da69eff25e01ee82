import traceback

import pytest
from tests.databases.servers import PASSWORD

from snowdock.errors import SetupFault, Transient
from snowdock.jobs.databases.login import parse_login
from snowdock.localstack.keys import loopback_certificate_pem, new_key
from snowdock.localstack.processes import free_port

CIPHER = {
    "postgres": "SELECT cipher FROM pg_stat_ssl WHERE pid = pg_backend_pid()",
    "mariadb": "SELECT variable_value cipher FROM information_schema.session_status WHERE variable_name = 'ssl_cipher'",
}


def encrypted(server, steps, **secret):
    steps.world.secrets["shop"] = server.secret | secret
    steps.copy(query=CIPHER[server.engine])
    return bool(steps.column("cipher")[0])


@pytest.mark.parametrize(
    ("host", "security"),
    [("db.example.com", "verify"), ("10.0.0.5", "verify"), ("127.0.0.1", "off"), ("::1", "off"), ("localhost", "off")],
)
def test_tls_is_verified_except_on_loopback(host, security):
    assert parse_login("dev/shop", {"engine": "aurora-mysql", "host": host, "user": "u"}).security == security


def test_the_secret_decides_on_tls(server, steps):
    assert not encrypted(server, steps)
    assert encrypted(server, steps, ca_certificate=server.certificate)
    assert encrypted(server, steps, tls="unverified")


def test_a_server_that_cannot_be_verified_is_refused(server, steps):
    stranger, other_name = loopback_certificate_pem(new_key()), {"host": "localhost"}
    for secret in (
        {"tls": "verify"},
        {"ca_certificate": stranger},
        {"ca_certificate": server.certificate} | other_name,
    ):
        with pytest.raises(SetupFault, match=r"certificate.*ca_certificate"):
            steps.world.secrets["shop"] = server.secret | secret
            steps.action("procedure", database="shop", call="p").check()


@pytest.mark.parametrize(
    ("secret", "kind", "expected"),
    [
        ({"password": PASSWORD + "!"}, SetupFault, "test/shop failed: .*(authentication failed|Access denied)"),
        ({"dbname": "absent"}, SetupFault, "absent"),
        ({"dbname": PASSWORD}, SetupFault, r"\*\*\*"),
        ({"port": PASSWORD}, SetupFault, "port: input should be a valid integer"),
        ({"engine": "db2"}, SetupFault, "engine: input should be 'postgres', 'mysql' or 'oracle'"),
        ({"ca_certificate": PASSWORD}, SetupFault, "not a PEM certificate"),
        ({"port": None}, Transient, "can reach the server"),
    ],
)
def test_a_failed_login_says_why_without_the_password(server, steps, secret, kind, expected):
    steps.world.secrets["shop"] = server.secret | {key: value or free_port() for key, value in secret.items()}
    with pytest.raises(kind, match=expected) as failure:
        steps.action("copy_table", database="shop", table="orders").check()
    assert PASSWORD not in "".join(traceback.format_exception(failure.value))


def test_a_rotated_password_is_fetched_again(server, steps):
    steps.overrides["secret"] = lambda name, fresh=False: server.secret | ({} if fresh else {"password": "stale"})
    assert steps.copy(query="SELECT 1 AS id") == "1 rows are in LND.ORDERS."
