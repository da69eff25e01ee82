"""Real PostgreSQL and MariaDB servers on loopback, each in a folder of its own that is removed afterwards."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pymysql

from snowdock.localstack.keys import key_pem, loopback_certificate_pem, new_key
from snowdock.localstack.processes import LOOPBACK, free_port

PASSWORD = "pä55 'w0rd%"
# Neither server will run as root.
OWNER = {"user": "nobody", "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}


class NotInstalled(Exception):
    pass


def program(name, packages):
    folders = [os.environ["PATH"], "/usr/sbin", *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"))[::-1])]
    if found := shutil.which(name, path=os.pathsep.join(folders)):
        return found
    raise NotInstalled(f"{name} is not installed. On Debian or Ubuntu: sudo apt-get install {packages}")


class Server:
    """Accepts logins with and without TLS."""

    def __init__(self, folder):
        self.folder, self.port, key = folder, free_port(), new_key()
        self.certificate = loopback_certificate_pem(key)
        for name, text in {"tls.key": key_pem(key), "tls.crt": self.certificate, "password": PASSWORD}.items():
            (folder / name).write_text(text, encoding="utf-8")
            (folder / name).chmod(0o600)
        if OWNER:
            for path in (folder, *folder.iterdir()):
                shutil.chown(path, OWNER["user"])

    @property
    def secret(self):
        address = {"engine": self.engine, "host": LOOPBACK, "port": self.port, "dbname": "shop"}
        return address | {"username": "reader", "password": PASSWORD}

    def run(self, *statements):
        """Gives the rows of the last statement."""
        with self.connect() as connection, connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
            return list(cursor.fetchall()) if cursor.description else []

    @classmethod
    @contextmanager
    def running(cls):
        with tempfile.TemporaryDirectory(prefix="snowdock-database-") as name:
            server, log = cls(Path(name)), Path(name, "log")
            install, serve = server.commands()
            with log.open("w") as output:
                how = {"cwd": name, "stdout": output, "stderr": output, **OWNER}
                assert subprocess.run(install, **how).returncode == 0, log.read_text()
                process = subprocess.Popen(serve, **how)
            try:
                server.wait_for(process, log)
                server.reset()
                yield server
            finally:
                process.send_signal(server.stop_signal)
                process.wait()

    def wait_for(self, process, log):
        for _ in range(1200):
            try:
                return self.run("SELECT 1")
            except (psycopg.OperationalError, pymysql.OperationalError):
                assert process.poll() is None, log.read_text()
                time.sleep(0.05)
        raise AssertionError(log.read_text())


class Postgres(Server):
    engine, stop_signal = "postgres", signal.SIGINT

    @property
    def secret(self):
        return super().secret | {"dbname": "postgres"}

    def commands(self):
        initdb = Path(program("initdb", "postgresql")).resolve()
        # Settings that a careless reader would trip over.
        settings = ["timezone=America/St_Johns", "datestyle=German", "extra_float_digits=-3", "bytea_output=escape"]
        settings += ["ssl=on", "ssl_cert_file=../tls.crt", "ssl_key_file=../tls.key", "fsync=off"]
        return (
            [initdb, "-NE", "UTF8", "--no-locale", "-U", "reader", "--pwfile=password", "-A", "scram-sha-256", "data"],
            [initdb.with_name("postgres"), "-D", "data", "-h", LOOPBACK, "-p", str(self.port), "-k", ""]
            + [f"--{setting}" for setting in settings],
        )

    def connect(self):
        address = {"host": LOOPBACK, "port": self.port, "dbname": "postgres", "sslmode": "disable"}
        return psycopg.connect(**address, user="reader", password=PASSWORD, autocommit=True)

    def reset(self):
        self.run("DROP SCHEMA IF EXISTS public, shop CASCADE", "CREATE SCHEMA public", "CREATE SCHEMA shop")

    def series(self, count):
        return f"(SELECT generate_series(1, {count}) AS id) series"


class MariaDB(Server):
    engine, stop_signal = "mariadb", signal.SIGKILL

    def commands(self):
        packages = "mariadb-server-core mariadb-client-core"
        common = ["--no-defaults", f"--datadir={self.folder}/data", "--innodb-log-file-size=8M", "--skip-name-resolve"]
        (self.folder / "init.sql").write_text(
            f"SET NAMES utf8mb4;\nCREATE USER reader@'%' IDENTIFIED BY \"{PASSWORD}\";\n"
            "GRANT ALL ON *.* TO reader@'%';\nCREATE DATABASE shop;\n",
            encoding="utf-8",
        )
        files = {"ssl-cert": "tls.crt", "ssl-key": "tls.key", "init-file": "init.sql", "socket": "socket"}
        settings = [f"--{name}={self.folder / file}" for name, file in files.items()]
        settings += [f"--bind-address={LOOPBACK}", f"--port={self.port}", "--default-time-zone=+05:30", "--sql-mode="]
        return (
            [program("mariadb-install-db", packages), *common, "--skip-test-db"],
            [program("mariadbd", packages), *common, *settings, "--innodb-flush-log-at-trx-commit=0"],
        )

    def connect(self):
        address = {"host": LOOPBACK, "port": self.port, "database": "shop", "ssl_disabled": True}
        return pymysql.connect(**address, user="reader", password=PASSWORD.encode(), autocommit=True)

    def reset(self):
        self.run("DROP DATABASE shop", "CREATE DATABASE shop CHARACTER SET utf8mb4")

    def series(self, count):
        return f"(SELECT seq AS id FROM seq_1_to_{count}) series"
