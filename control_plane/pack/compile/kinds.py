"""Works out what values a fact can have, so that a condition which asks for any other is refused."""

from collections.abc import Collection
from dataclasses import replace

from control_plane.model.catalog import Setting
from control_plane.model.expressions import ANYTHING, Expression, Kind, Ref
from control_plane.model.value_types import SettingType
from control_plane.model.values import text
from control_plane.pack.compile.symbols import BOOLEAN, Symbols


def kind_of_setting(setting: Setting) -> Kind:
    if setting.type is SettingType.BOOLEAN:
        return BOOLEAN
    is_list = setting.type in (SettingType.LIST, SettingType.LABELS, SettingType.FOLDERS)
    if setting.choices and setting.type in (SettingType.TEXT, SettingType.LIST):
        return Kind(values=frozenset(setting.choices), is_list=is_list)
    if setting.catalog_key:
        return Kind(is_list=is_list)
    return Kind(catalog=setting.catalog, is_list=is_list)


def kind_of_expression(symbols: Symbols, expression: Expression) -> Kind:
    if isinstance(expression, Ref):
        return symbols[expression.slot].kind
    if isinstance(expression, tuple):
        kinds = [kind_of_expression(symbols, item) for item in expression]
        return replace(any_of(symbols, kinds), is_list=True)
    if isinstance(expression, str | int):
        return Kind(values=frozenset([text(expression)]))
    return ANYTHING


def kind_of_item(kind: Kind) -> Kind:
    """Return what is known of each item of a list."""
    return kind.chunk or replace(kind, is_list=False)


def any_of(symbols: Symbols, kinds: list[Kind]) -> Kind:
    """Return what is known of a value that may be of any of these kinds."""
    if len(set(kinds)) == 1:
        return kinds[0]
    is_list = any(kind.is_list for kind in kinds)
    catalogs = set()
    values: frozenset[str] = frozenset()
    for kind in kinds:
        if kind.catalog:
            catalogs.add(kind.catalog)
        elif kind.values is None:
            return Kind(is_list=is_list)
        else:
            values |= kind.values

    if not catalogs:
        return Kind(values=values, is_list=is_list)
    if len(catalogs) > 1:
        return Kind(is_list=is_list)
    catalog = catalogs.pop()
    entries = frozenset(symbols.catalogs[catalog].entries)
    if values - {""} <= entries:
        return Kind(catalog=catalog, is_list=is_list)
    return Kind(values=values | entries, is_list=is_list)


def known_values(symbols: Symbols, kind: Kind) -> Collection[str] | None:
    """Return every value of a kind, or None if the compiler cannot tell them."""
    if kind.catalog:
        return symbols.catalogs[kind.catalog].entries
    return kind.values
