"""A stand-in for Snowflake that the real connector can talk to: `python -m snowdock.localstack.snowflake --port N`."""

from __future__ import annotations

import argparse

import uvicorn
from fakesnow.server import app, shared_fs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, required=True)
    shared_fs.duck_conn.execute("SET GLOBAL autoinstall_known_extensions = false")
    uvicorn.run(app, host="127.0.0.1", port=parser.parse_args().port, log_level="warning")


if __name__ == "__main__":
    main()
