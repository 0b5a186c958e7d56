"""`farm backup` and `farm restore`. A backup is a zip of a manifest and a pg_dump archive."""

import fcntl
import json
import os
import shutil
import subprocess
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any

from django.apps import apps
from django.db import OperationalError, connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from psycopg.conninfo import make_conninfo

from farmsite import __version__
from farmsite.home import database_url, farm_home, make_home, private_draft
from farmsite.runtime import StartError
from farmsite.runtime.database import MIGRATION_LOCK, apply_migrations, unknown_migrations
from farmsite.runtime.postgres import Cluster, find_programs
from sessions.restores import resume_after_restore

MANIFEST, DUMP = "farmsite.json", "database.dump"
LARGEST_MANIFEST = 2**20
# Heartbeats, and what the home's key signs. Unfinished commands are queued again from their rows.
TRANSIENT = ("farm_sessions_service", "django_q_ormq", "django_session")
SIGNS_OF_USE = ("farm_access_user", "farm_sessions_host")


def back_up(path: Path) -> None:
    if path.exists() and not (path.is_file() and _is_backup(path)):
        raise StartError(f"{path} exists and is not a backup: choose another name.")
    with (
        private_draft(path, prefix=".farm-backup-") as draft,
        _database(exclusive=False),
        transaction.atomic(),
        zipfile.ZipFile(draft, "w") as archive,
    ):
        _query("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        [(snapshot,)] = _query("SELECT pg_export_snapshot()")
        if "farm_sessions_session" not in (tables := _tables()):
            raise StartError("The database holds no farm to back up.")
        manifest = {
            "version": __version__,
            "made_at": f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC",
            "migrations": sorted(MigrationRecorder(connection).applied_migrations()),
        }
        archive.writestr(MANIFEST, json.dumps(manifest))
        options = ["--format=custom", f"--snapshot={snapshot}"]
        options += [f"--table={table}" for table in tables]
        options += [f"--exclude-table-data={table}" for table in TRANSIENT]
        with (
            archive.open(DUMP, "w", force_zip64=True) as member,
            _program("pg_dump", _target(), *options, stdout=subprocess.PIPE) as dump,
        ):
            shutil.copyfileobj(dump.stdout, member)


def restore(path: Path, *, force: bool, local_host: str) -> str:
    """Returns when the backup was made."""
    manifest = _read_manifest(path)
    with _database(exclusive=True):
        _query("SELECT pg_advisory_lock(%s)", MIGRATION_LOCK)  # A server that starts now waits.
        tables = _tables()
        used = any(_query(f"SELECT 1 FROM {t} LIMIT 1") for t in SIGNS_OF_USE if t in tables)
        if used and not force:
            raise StartError("This farm already has data: add --force to replace all of it.")
        with zipfile.ZipFile(path) as archive, archive.open(DUMP) as dump:
            _replace(tables, dump)
        apply_migrations()
        resume_after_restore(source=path.name, made_at=manifest["made_at"], local_host=local_host)
    return str(manifest["made_at"])


def _replace(tables: list[str], dump: IO[bytes]) -> None:
    """One transaction, whose COMMIT is sent only once the whole dump has been."""
    options = ["--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", _target()]
    with _program("psql", *options, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as psql:
        drops = [f"DROP TABLE {connection.ops.quote_name(table)} CASCADE;" for table in tables]
        psql.stdin.write(f"BEGIN; {' '.join(drops)}\n".encode())
        psql.stdin.flush()
        options = ["--no-owner", "--no-privileges", "--no-tablespaces", "--file=-"]
        with _program("pg_restore", *options, stdin=subprocess.PIPE, stdout=psql.stdin) as reader:
            shutil.copyfileobj(dump, reader.stdin)
        psql.stdin.write(b"COMMIT; ANALYZE;\n")


def _is_backup(path: Path) -> bool:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return MANIFEST in archive.namelist()
    return False


def _read_manifest(path: Path) -> dict[str, Any]:
    """Reads the whole file, to find any damage before the database is touched."""
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                manifest: dict[str, Any] = json.loads(archive.open(MANIFEST).read(LARGEST_MANIFEST))
                applied = {(app, name) for app, name in manifest["migrations"]}
                whole = manifest.keys() >= {"version", "made_at"} and DUMP in archive.namelist()
                whole = whole and archive.testzip() is None
        except (
            *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
            *(KeyError, TypeError, ValueError),
        ):
            whole = False
    if not whole:
        raise StartError(f"{path} is damaged, or is not from `farm backup`. Nothing was changed.")
    if unknown_migrations(applied, MigrationLoader(None)):
        raise StartError(
            f"{path} is from a newer Farmsite ({manifest['version']}; this is {__version__}): "
            "upgrade, then restore it. Nothing was changed."
        )
    return manifest


@contextmanager
def _database(*, exclusive: bool) -> Iterator[None]:
    """The farm's database, started for the block if it is the private one and is stopped."""
    with ExitStack() as cleanup:
        private = not database_url()
        if private and not exclusive and not (farm_home() / "postgres/data").exists():
            raise StartError(f"There is no farm in {farm_home()}: set FARM_HOME.")
        if private and (exclusive or not _answers()):
            lock = cleanup.enter_context((make_home() / "up.lock").open("a"))
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                advice = "stop it first" if exclusive else "try again once its database is up"
                raise StartError(f"A farm is running in {farm_home()}: {advice}.") from None
            if not _answers():
                cleanup.enter_context(Cluster(farm_home()).running())
        cleanup.callback(connection.close)
        if exclusive and _query(
            "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() "
            "AND usename = current_user AND backend_type = 'client backend' "
            "AND pid <> pg_backend_pid()"
        ):
            raise StartError("The database is in use: stop the farm's server processes first.")
        yield


def _answers() -> bool:
    with suppress(OperationalError):
        connection.ensure_connection()
        return True
    return False


def _query(statement: str, *parameters: Any) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)
        return cursor.fetchall() if cursor.description else []


def _tables() -> list[str]:
    """By their apps' prefixes: the schema may be older than the models, and the database shared."""
    ours = {"django_", *(f"{model._meta.app_label}_" for model in apps.get_models())}
    ours -= {"admin_", "sessions_", "contenttypes_"}  # These name their tables django_*.
    return [name for name in connection.introspection.table_names() if name.startswith(tuple(ours))]


def _target() -> str:
    """Every account can read a command line, so this holds no password."""
    known = {option.keyword.decode() for option in connection.connection.pgconn.info}
    given = connection.get_connection_params()
    public = {key: given[key] for key in known & given.keys() if "password" not in key}
    public.pop("tcp_user_timeout", None)  # A restore may wait longer than that for the disk.
    return f"--dbname={make_conninfo(**public)}"


def _find(name: str) -> Path:
    """Of the server's own version, where that is installed."""
    with suppress(StartError):
        if (own := find_programs(str(connection.pg_version // 10000)) / name).exists():  # type: ignore[attr-defined]
            return own
    if found := shutil.which(name, path=os.environ.get("FARM_POSTGRES_BIN")):
        return Path(found)
    raise StartError(f"PostgreSQL's {name} was not found: install it, or set FARM_POSTGRES_BIN.")


@contextmanager
def _program(name: str, *arguments: str, **pipes: Any) -> Iterator[Any]:
    """Run it beside the block. If both fail, its own complaint is the likelier cause."""
    environment = dict(os.environ)
    if password := connection.settings_dict["PASSWORD"]:
        environment["PGPASSWORD"] = password
    command = [str(_find(name)), "--no-password", *arguments]
    with tempfile.TemporaryFile("w+", errors="replace") as errors:
        process = subprocess.Popen(command, env=environment, stderr=errors, **pipes)
        try:
            with suppress(BrokenPipeError), process:
                yield process
        finally:
            process.wait()
            errors.seek(0)
            if process.returncode > 0:
                cause = errors.readline().strip().rstrip(".")
                raise StartError(f"{name} failed, and nothing was changed: {cause}.")
        if process.returncode:
            raise StartError(f"{name} was killed by signal {-process.returncode}.")
