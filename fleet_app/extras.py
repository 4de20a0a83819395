"""The check, before a desk command imports its work, that its extras are installed."""

from importlib.util import find_spec

from edge_app.errors import SafeGapError


def require_extras(work: str, **modules_by_extra: tuple[str, ...]) -> None:
    missing = [name for name, needed in modules_by_extra.items() if not all(map(find_spec, needed))]
    if missing:
        raise SafeGapError(
            f"{work} needs the {' and '.join(missing)} extra{'s' * (len(missing) > 1)}; "
            f"run pip install '.[{','.join(missing)}]' in the SafeGap checkout"
        )
