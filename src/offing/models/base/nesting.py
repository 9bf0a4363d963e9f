"""Keep one model's weights inside another's, under its name."""

import xarray as xr

from offing.models.base.tiled import TiledModel


def with_member(weights: xr.Dataset, member: TiledModel) -> xr.Dataset:
    """Add a member's arrays, dimensions and attributes, each with its name in front."""
    added, prefix = member.weights, f"{member.name}."
    keys = {*added.variables, *added.dims} - {"lead", "cell"}
    renamed = added.rename({key: f"{prefix}{key}" for key in keys}).drop_attrs(deep=False)
    attrs = {f"{prefix}{key}": value for key, value in added.attrs.items()}
    return weights.merge(renamed).assign_attrs(weights.attrs | attrs)


def member_of(weights: xr.Dataset, unfitted: TiledModel) -> TiledModel:
    """The fitted member that `with_member` added."""
    prefix = f"{unfitted.name}."
    own = weights[[key for key in weights if str(key).startswith(prefix)]]
    keys = [str(key) for key in {*own.variables, *own.dims}]
    own = own.rename({key: key.removeprefix(prefix) for key in keys if key.startswith(prefix)})
    attrs = weights.attrs.items()
    own.attrs = {key.removeprefix(prefix): value for key, value in attrs if key.startswith(prefix)}
    return unfitted.with_weights(own)
