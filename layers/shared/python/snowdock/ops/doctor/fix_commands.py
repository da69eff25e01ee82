"""Adds doctor's own --config, --profile and --region to the commands that its fixes suggest.

Without them, a pasted command would act on the default snowdock.yaml and account, not on the ones that were checked.
"""

from __future__ import annotations

import re
import shlex
from pathlib import Path

from snowdock.config.file import DEFAULT_PATH

COMMAND = re.compile(r"npx cdk (bootstrap|deploy --all)|aws secretsmanager [a-z-]+|snowdock (setup|status)")


def add_target_flags(fix: str, config_file: Path, profile: str | None, region: str | None) -> str:
    file = None if config_file == Path(DEFAULT_PATH) else str(config_file)
    account = _flag("--profile ", profile) + _flag("--region ", region)

    def add_flags(found: re.Match[str]) -> str:
        command = found[0]
        if command.startswith("npx"):
            cdk = command + _flag("-c config=", file) + _flag("--profile ", profile)
            return f"AWS_REGION={shlex.quote(region)} {cdk}" if region else cdk
        if command.startswith("aws"):
            return command + account
        return command + _flag("--config ", file) + (account if command.endswith("status") else "")

    return COMMAND.sub(add_flags, fix)


def _flag(name: str, value: str | None) -> str:
    return f" {name}{shlex.quote(value)}" if value else ""
