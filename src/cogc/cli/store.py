"""`cogc store`."""

import re
from datetime import timedelta

import click
import msgspec

from cogc.cli.common import emit, emit_json, json_option, open_store, store_option, tenant_option
from cogc.errors import InputError
from cogc.settings import unapproved_settings
from cogc.store.upkeep import row_counts, tenants

_AGE = re.compile(r"(\d{1,6}(?:\.\d{1,6})?) ?([a-z]+)")
_AGE_UNITS = ("seconds", "minutes", "hours", "days", "weeks")


@click.group("store")
def store_command() -> None:
    """See what the store holds, or erase it."""


@store_command.command()
@store_option
@tenant_option
@json_option
def info(store: str | None, tenant: str, as_json: bool) -> None:
    """Show where the store is, and what a tenant has in it."""
    opened = open_store(store, tenant)
    found, everyone = opened.info(), tenants(opened.database)
    if as_json:
        emit_json(msgspec.to_builtins(found) | {"tenants": everyone})
        return
    lines = {
        "store": found.location,
        "tenant": found.tenant,
        "originals": f"{found.originals:,}, of which live conversations hold {found.held:,}",
        "gone": f"{found.purged:,} purged, {found.evicted:,} evicted",
        "size": f"{found.bytes:,} bytes; the cap for all tenants is {found.cap_bytes:,}",
        "rows": row_counts(found.rows),
        "others": ", ".join(other for other in everyone if other != tenant),
    }
    emit("\n".join(f"{label:<10} {value}" for label, value in lines.items() if value))


@store_command.command()
@click.argument("handle", required=False)
@click.option("--older-than", metavar="AGE", help="What has not been used for this long, as in 30d or 12h.")
@click.option("--all", "everything", is_flag=True, help="All originals, journals, caches and figures. Memory stays.")
@click.option("--memory", is_flag=True, help="With --all: memory too, so that nothing of the tenant is left.")
@store_option
@tenant_option
def purge(
    handle: str | None, older_than: str | None, everything: bool, memory: bool, store: str | None, tenant: str
) -> None:
    """Erase originals for good, with all that was derived from them."""
    if [handle is not None, older_than is not None, everything].count(True) != 1:
        raise click.UsageError("say what to erase, with one of: HANDLE, --older-than AGE, --all")
    if memory and not everything:
        raise click.UsageError("--memory goes with --all; to erase memory alone, see `cogc memory`")
    if not store and "store" in unapproved_settings():
        # The user may well mean the store in cogc.toml, and the purge would erase the default one.
        raise InputError("cogc.toml names a store that is not approved; give --store, or run `cogc trust` first")
    age = None if older_than is None else _parse_age(older_than)
    gone = open_store(store, tenant).purge(handle, older_than=age, memory=memory)
    emit(f"purged: {row_counts(gone)}" + ("" if memory else "\nMemory is kept; --all --memory erases that too."))


def _parse_age(age: str) -> timedelta:
    if match := _AGE.fullmatch(age.strip().lower()):
        for unit in _AGE_UNITS:
            if unit.startswith(match[2]):
                return timedelta(**{unit: float(match[1])})
    raise InputError(f"--older-than {age!r} is not an age; give a number and a unit, as in 90min, 12h, 30d or 2w")
