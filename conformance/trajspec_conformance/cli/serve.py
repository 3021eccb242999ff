from typing import Annotated

from typer import Argument

from trajspec_conformance.cli.options import (
    IMPL_HELP,
    ConstructorOptions,
    GatewayTokenizer,
    Module,
    Source,
    Without,
    parsed_options,
)


def serve(
    impl: Annotated[str, Argument(help=IMPL_HELP)],
    source: Source = None,
    module: Module = None,
    option: ConstructorOptions = None,
    without: Without = None,
    tokenizer: GatewayTokenizer = None,
) -> int:
    """Run a Python adapter as a program that speaks the stdio protocol."""
    from trajspec_conformance.worker import work

    return work(impl, source, module, parsed_options(option), without or (), tokenizer)
