"""`prespawn models show`, `update` and `forget`."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence

import msgspec

from prespawn import Candidate, Context, Limits, Model, printable, size, without_secrets
from prespawn_builtin.models.catalog import catalog_path

_CATALOG_URL = "https://models.dev/api.json"


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)

    show = actions.add_parser("show", help="say what is known of a model, and from where")
    show.add_argument("name", metavar="NAME")
    show.add_argument("--provider", help="who serves it, such as amazon-bedrock or openrouter")
    show.add_argument("--endpoint", metavar="URL", help="ask this server about it")
    show.add_argument("--api-key-env", metavar="VARIABLE", help="the environment variable that holds the server's key")
    show.set_defaults(models_action=_show)

    download = actions.add_parser("update", help="download the catalog of models")
    download.add_argument(
        "--from", dest="source", default=_CATALOG_URL, metavar="FILE_OR_URL", help="default: %(default)s"
    )
    download.set_defaults(models_action=_update)

    forget = actions.add_parser("forget", help="unlearn that a model refused images")
    forget.add_argument("name", metavar="NAME")
    forget.set_defaults(models_action=_forget)

    for action in (show, download, forget):
        action.add_argument("--format", choices=("text", "json"), default="text")


def run(arguments: Namespace, context: Context) -> int:
    facts, text = arguments.models_action(arguments, context)
    print(json.dumps(msgspec.to_builtins({"schema": 1, **facts})) if arguments.format == "json" else text)
    return 0


def _update(arguments: Namespace, context: Context) -> tuple[dict[str, object], str]:
    from prespawn_builtin.models.update import update

    rows, path = update(context.cache_dir, arguments.source), str(catalog_path(context.cache_dir))
    providers = len({row.provider for row in rows})
    facts = {"models": len(rows), "providers": providers, "path": printable(path)}
    return facts, f"catalog updated (models: {len(rows):,}, providers: {providers:,}): {printable(path)}"


def _forget(arguments: Namespace, context: Context) -> tuple[dict[str, object], str]:
    name = printable(arguments.name)
    count = context.forget_image_refusals(name)
    text = f"forgot that {name} refused images" if count else f"nothing had been learned of {name}"
    return {"name": name, "forgotten": count}, text


def _show(arguments: Namespace, context: Context) -> tuple[dict[str, object], str]:
    name = printable(arguments.name)
    candidate = Candidate(
        name=name, provider=arguments.provider, endpoint=arguments.endpoint, api_key_env=arguments.api_key_env
    )
    model = context.resolve(candidate)
    refusals = [
        {"endpoint": without_secrets(place.endpoint or place.base_url or "") or None, "evidence": evidence}
        for place, evidence in context.image_refusals(name)
    ]
    lines = [f"  {label:<12}{printable(value)}" for label, value in _describe(model, refusals) if value]
    return {**msgspec.structs.asdict(model), "name": name, "lessons": refusals}, "\n".join([name, *lines])


def _describe(model: Model, refusals: Sequence[dict[str, str | None]]) -> Iterator[tuple[str, str | None]]:
    if model.input is None:
        yield "input", "unknown; give it `input:` in the task, or run `prespawn models update`"
    else:
        yield "input", ", ".join(model.input)
        yield "source", f"{model.source} ({model.detail})" if model.detail else model.source
    yield "provider", model.provider
    yield "context", f"{model.context_tokens:,} tokens" if model.context_tokens else None
    yield "unavailable", model.unavailable
    yield "doubt", model.doubt
    if model.takes("image") or model.takes("pdf"):
        for place, line in enumerate(_limits(model.limits or Limits(), model.doubtful_limits or Limits())):
            yield "" if place else "limits", line
        yield "limits from", model.limits_source
    for refusal in refusals:
        yield "learned", f"refused images at {refusal['endpoint'] or 'its provider'}: {refusal['evidence']}"


def _limits(firm: Limits, doubtful: Limits) -> Iterator[str]:
    for key in Limits.__struct_fields__:
        limit, doubt = _show_limit(firm, key), _show_limit(doubtful, key)
        parts = [limit] if limit else []
        if doubt and doubt != limit:
            parts.append(f"warns beyond {doubt}")
        if parts:
            yield f"{key}: {'; '.join(parts)}"


def _show_limit(limits: Limits, key: str) -> str:
    value = getattr(limits, key)
    if isinstance(value, int):
        return size(value) if key.endswith("bytes") else f"{value:,}"
    return ", ".join(value or ())
