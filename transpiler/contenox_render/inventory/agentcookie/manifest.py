"""An agentcookie manifest, as its file is laid out."""

from typing import NewType

from attrs import field, frozen

from contenox_render.model.table import Table

SCHEMA_VERSION = 2
SLUG = r"[a-z0-9](?:[a-z0-9-]{0,62}[a-z0-9])?"
ENV_NAME = r"[A-Za-z_][A-Za-z0-9_]*"

SchemaVersion = NewType("SchemaVersion", int)
Slug = NewType("Slug", str)
EnvName = NewType("EnvName", str)
Label = NewType("Label", str)
ProjectKind = NewType("ProjectKind", str)
SourcePath = NewType("SourcePath", str)
TargetPath = NewType("TargetPath", str)


@frozen(eq=False, repr=False, kw_only=True)
class SecretsFile(Table):
    path: SourcePath


@frozen(eq=False, repr=False, kw_only=True)
class Secrets(Table):
    file: SecretsFile | None = None


@frozen(eq=False, repr=False, kw_only=True)
class Sync(Table):
    default: bool = True
    keys: dict[str, bool] = field(factory=dict)


@frozen(eq=False, repr=False, kw_only=True)
class CarriedFile(Table):
    source: SourcePath
    key: EnvName
    target: TargetPath
    optional: bool = False
    env: EnvName | None = None

    @property
    def wire_keys(self) -> list[str]:
        """The names that its content, its target and its `env` travel under."""
        return [self.key, f"_FILE_{self.key}", *([f"_FILEENV_{self.key}"] if self.env else [])]


@frozen(eq=False, repr=False, kw_only=True)
class Manifest(Table):
    schema_version: SchemaVersion
    name: Slug
    display_name: Label
    description: Label | None = None
    project_kind: ProjectKind | None = None
    homepage: str | None = None
    signed_by: str | None = None
    secrets: Secrets | None = None
    sync: Sync | None = None
    aliases: dict[str, EnvName] = field(factory=dict)
    files: tuple[CarriedFile, ...] = ()

    @property
    def secrets_file(self) -> SecretsFile | None:
        return self.secrets.file if self.secrets else None

    @property
    def key_filter(self) -> Sync:
        """`sync`, or its defaults."""
        return self.sync or Sync(origin=self.origin)

    @property
    def heading(self) -> dict[str, int | str | None]:
        """The plain keys at the top of the file, in their usual order."""
        return {
            "schema_version": self.schema_version,
            "name": self.name,
            "display_name": self.display_name,
            "description": self.description,
            "project_kind": self.project_kind,
            "homepage": self.homepage,
            "signed_by": self.signed_by,
        }
