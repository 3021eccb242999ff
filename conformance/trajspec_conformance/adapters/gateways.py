"""The gateways of slime and of agentcore-rl-toolkit, unmodified, each behind either chat API."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from importlib import import_module
from typing import Any, Literal

from attrs import evolve, frozen

from trajspec_conformance.adapters import agentcore, slime
from trajspec_conformance.adapters.slime_family import SlimeLikeAdapter, SlimeLikeManager
from trajspec_conformance.adapters.source import require_from_source
from trajspec_conformance.adapters.stand_ins import standing_in
from trajspec_conformance.lifecycle.deviations import DEVIATIONS
from trajspec_conformance.lifecycle.protocol import RunningGateway, Site, serving
from trajspec_conformance.lifecycle.tokenizer import Tokenizer
from trajspec_conformance.trace import Line
from trajspec_conformance.trace.characters import encode
from trajspec_conformance.wire.capabilities import GATEWAY_FEATURES, TURN_EXTRAS, Capabilities

Dialect = Literal["openai", "anthropic"]


@frozen(kw_only=True)
class SlimeLikeGatewayAdapter:
    capabilities: Capabilities
    dialect: Dialect
    manager: SlimeLikeAdapter  # Knows the types of the base sample and of a sample.
    build: Callable[..., Any]  # From a site and the options, to an object with `app` and slime's session methods.
    open_method: str = "open_session"

    @property
    def packages(self) -> set[str]:
        return self.manager.packages

    @asynccontextmanager
    async def serve(self, site: Site, **options: Any) -> AsyncIterator[RunningGateway]:
        gateway = self.build(site, **options)
        async with serving(gateway.app, site):
            yield _SlimeLikeGateway(self, gateway)


@frozen
class _SlimeLikeGateway:
    adapter: SlimeLikeGatewayAdapter
    gateway: Any

    def open_session(self, sid: str, **options: Any) -> None:
        getattr(self.gateway, self.adapter.open_method)(sid, **options)

    async def finish_session(self, sid: str, **request: Any) -> list[Line]:
        types = SlimeLikeManager(self.adapter.manager, None)
        with types.base_sample(request) as base:
            samples = await self.gateway.finish_session(sid, **request | {"base_sample": base})
        return [types.row(sample) | {"response": sample.response} for sample in samples]

    async def drop_session(self, sid: str, **options: Any) -> None:
        await self.gateway.drop_session(sid, **options)


def _declared(manager: SlimeLikeAdapter, dialect: Dialect) -> Capabilities:
    declared = manager.capabilities
    name, supports = f"{declared.name}-{dialect}", declared.supports - TURN_EXTRAS | GATEWAY_FEATURES
    return evolve(declared, name=name, layer="gateway", supports=supports, known_deviations=DEVIATIONS)


def _slime(dialect: Dialect, class_name: str, module: str = "slime") -> SlimeLikeGatewayAdapter:
    """`module` is as for the manager. The adapters are in the package `adapters`, beside the manager's module."""
    with standing_in(*slime.UNUSED_IMPORTS) as notes:
        manager = slime.load(module)
        adapters = import_module(f"{module.rpartition('.')[0] or module + '.agent'}.adapters")
    require_from_source(adapters)

    def build(site: Site, **options: Any) -> Any:
        return getattr(adapters, class_name)(tokenizer=site.tokenizer, sglang_url=f"{site.backend_url}/", **options)

    declared = evolve(_declared(manager, dialect), notes=(*notes, *manager.capabilities.notes))
    return SlimeLikeGatewayAdapter(capabilities=declared, dialect=dialect, manager=manager, build=build)


def _agentcore(dialect: Dialect) -> SlimeLikeGatewayAdapter:
    manager, package = agentcore.load(), "agentcore_rl_toolkit.rollout_gateway"
    modules = (import_module(f"{package}.{name}") for name in ("gateway", "sampling_backends.sglang_http", "render"))
    gateway, sglang, rendering = modules

    class CharacterRenderer(rendering.HfTemplateRenderer):  # type: ignore[name-defined,misc]
        async def _encode(self, text: str, **_: object) -> list[int]:
            """Its own needs the Rust half of a Hugging Face tokenizer."""
            return encode(text)

    def build(site: Site, **options: Any) -> Any:
        kind = CharacterRenderer if isinstance(site.tokenizer, Tokenizer) else rendering.HfTemplateRenderer
        # It has a parser for the templates that it knows, and has to be given one for any other.
        parser = (
            None
            if rendering.resolve_schema_name(site.tokenizer)
            else import_module(f"{package}.parsing").parse_tool_uses
        )
        renderer = kind(site.tokenizer, tool_parser=parser)
        backend = sglang.SglangHttpBackend(site.backend_url)
        return gateway.RolloutGateway(
            backend=backend, renderer=renderer, tokenizer=site.tokenizer, adapters=[dialect], **options
        )

    declared = _declared(manager, dialect)
    note = "it answers a prompt that fills the budget with status 400, and records no turn; no such prompt is sent"
    declared = evolve(declared, supports=declared.supports - {"empty_turns"}, notes=(note,))
    return SlimeLikeGatewayAdapter(
        capabilities=declared, dialect=dialect, manager=manager, build=build, open_method="create_session"
    )


slime_openai = partial(_slime, "openai", "OpenAIAdapter")
slime_anthropic = partial(_slime, "anthropic", "AnthropicAdapter")
agentcore_openai = partial(_agentcore, "openai")
agentcore_anthropic = partial(_agentcore, "anthropic")
