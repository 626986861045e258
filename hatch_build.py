"""Gathers the standard distribution's metadata from its members, so that it is written once."""

import tomllib
from pathlib import Path
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface


class MemberMetadata(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        root = Path(self.root)
        files = [root / "core/pyproject.toml", *sorted(root.glob("plugins/*/pyproject.toml"))]
        core, *plugins = [tomllib.loads(file.read_text("utf-8"))["project"] for file in files]
        members = [core, *plugins]
        required = {name for member in members for name in member["dependencies"]}
        metadata["version"] = core["version"]
        metadata["scripts"] = core["scripts"]
        metadata["dependencies"] = sorted(required - {member["name"] for member in members})
        metadata["optional-dependencies"] = self.config["extras"] | {
            extra: needs
            for member in members
            for extra, needs in member.get("optional-dependencies", {}).items()
        }
        metadata["entry-points"] = {
            "ratecraft": {
                name: module
                for plugin in plugins
                for name, module in plugin["entry-points"]["ratecraft"].items()
            }
        }
