"""Options that several commands share, and what they stand for."""

from pathlib import Path

import click

from cogc.api.settings import load_settings
from cogc.api.wiring import resolve_store
from cogc.store.store import DEFAULT_TENANT, Store

budget_option = click.option("--budget", type=click.IntRange(min=1), metavar="TOKENS", help="The most tokens to use.")
profile_option = click.option("--profile", metavar="NAME", help="The target model; see `cogc profiles`.")
output_option = click.option(
    "-o", "--output", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path), help="Write the result here."
)
store_option = click.option("--store", metavar="PLACE", help="The store's folder or postgresql:// URL.")
tenant_option = click.option("--tenant", default=DEFAULT_TENANT, metavar="NAME", help="Whose part of the store.")
base_url_option = click.option("--base-url", metavar="URL", help="Its endpoint, OpenAI-compatible or Anthropic.")
api_key_option = click.option("--api-key-env", metavar="VARIABLE", help="The variable that holds its key.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def open_store(place: str | None, tenant: str = DEFAULT_TENANT) -> Store:
    """The store that `--store` or the settings name, until the command ends."""
    store = resolve_store(place, load_settings()).scoped(tenant)
    click.get_current_context().call_on_close(store.close)
    return store
