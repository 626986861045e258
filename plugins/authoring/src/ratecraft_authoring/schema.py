"""The JSON Schema of a configuration, as people write one."""

from collections import defaultdict
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from ratecraft import registry
from ratecraft.command import Command
from ratecraft.component import Component
from ratecraft.configuration import Configuration
from ratecraft.expression.parser import NUMBER
from ratecraft.formats import Writer
from ratecraft.settings import ConditionSettings, File, ObservableSettings, ParameterSettings

Json = dict[str, Any]

_NOTHING = {"type": "null"}
_SOURCES = {"model": "model-source", "data": "data-source", "problem": "problem-source"}


class _Generator(GenerateJsonSchema):
    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}

    def float_schema(self, schema: Any) -> Json:
        # To a reader of YAML 1.1, 1e-8 is text.
        as_text = {"type": ["number", "string"], "pattern": f"^[-+]?{NUMBER}$"}
        return super().float_schema(schema) | as_text

    def function_before_schema(self, schema: Any) -> Json:
        """What a plugin rewrites before it is validated may be a shorthand of any other type."""
        described, function = super().function_before_schema(schema), schema["function"]["function"]
        is_core_method = str(function.__module__).startswith("ratecraft.") and hasattr(
            function, "__self__"
        )
        is_open = not is_core_method and "json_schema_input_schema" not in schema
        if is_open and described.get("type") in ("object", "array"):
            return described | {"type": ["object", "array", "string", "number"]}
        return described

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> Json:
        return {}  # an option that only Python can give, such as a function


def configuration_schema() -> Json:
    return _Builder().schema()


class _Builder:
    def __init__(self) -> None:
        self.kinds: dict[str, list[type[Component]]] = defaultdict(list)
        for supplied in registry.supplied().values():
            for one in supplied:
                if not issubclass(one, Command | Writer):
                    self.kinds[one.kind].append(one)
        self.components = [one for group in self.kinds.values() for one in group]
        settings = [ConditionSettings, File, ObservableSettings, ParameterSettings]
        models: list[Any] = [Configuration, *settings, *self.components]
        references, top = models_json_schema(
            [(one, "validation") for one in models], schema_generator=_Generator
        )
        self.references = {one: reference for (one, _), reference in references.items()}
        self.definitions: Json = top["$defs"]

    def schema(self) -> Json:
        self._add_shorthands()
        for one in self.components:
            self._offer_choices(one)
        root = self.definitions.pop(self._name(Configuration))
        keys = root["properties"]
        changed = {key: self._file(kind) for key, kind in _SOURCES.items()}
        changed |= {kind: self._choice(kind) for kind in ("objective", "simulator", "executor")}
        changed["steps"] = {"type": "array", "minItems": 1, "items": self._choice("step")}
        for key, own in keys.items():
            keys[key] = _described(own) | {"anyOf": [changed.get(key, own), _NOTHING]}
        head = {"$schema": _Generator.schema_dialect, "title": "A Ratecraft configuration"}
        return {**root, **head, "$defs": self.definitions}

    def _name(self, model: type) -> str:
        return str(self.references[model]["$ref"].rpartition("/")[2])

    def _own(self, model: type) -> Json:
        definition: Json = self.definitions[self._name(model)]
        return definition

    def _add_shorthands(self) -> None:
        sections = self._own(ConditionSettings)
        sections["additionalProperties"] = sections["properties"]["values"]["additionalProperties"]
        for model, keys in (
            (ParameterSettings, ["value", "bounds"]),
            (ObservableSettings, ["formula"]),
            (ConditionSettings, []),
        ):
            full = self._own(model)
            forms = [full, *(full["properties"][key] for key in keys), _NOTHING]
            self.definitions[self._name(model)] = _described(full) | {"anyOf": forms}

    def _choice(self, kind: str) -> Json:
        """`name`, or `{name: options}`."""
        group = self.kinds[kind]
        options = {
            one.name: _described(self._own(one))
            | {"anyOf": [self.references[one] | {"type": "object"}, _NOTHING]}
            for one in group
        }
        names = [
            _described(self._own(one)) | {"const": one.name}
            for one in group
            if not self._own(one).get("required")
        ]
        with_options = _object(options) | {"minProperties": 1, "maxProperties": 1}
        self.definitions[f"any-{kind}"] = {"anyOf": [*names, with_options]}
        return {"$ref": f"#/$defs/any-{kind}"}

    def _offer_choices(self, owner: type[Component]) -> None:
        """For options that name a component. One named for its kind may have options beside it."""
        own = self._own(owner)
        for key, field in owner.model_fields.items():
            if not (isinstance(field.annotation, type) and issubclass(field.annotation, Component)):
                continue
            kind = field.annotation.kind
            own["properties"][key] = _described(own["properties"][key]) | self._choice(kind)
            if key == kind:
                default = type(field.get_default(call_default_factory=True))
                own.pop("additionalProperties", None)
                own["allOf"] = [self._beside(own, one, one is default) for one in self.kinds[kind]]

    def _beside(self, owner: Json, chosen: type[Component], is_default: bool) -> Json:
        named = {"anyOf": [{"const": chosen.name}, {"type": "object", "required": [chosen.name]}]}
        return {
            "if": {"properties": {chosen.kind: named}, "required": [chosen.kind][is_default:]},
            "then": _object(
                self._own(chosen)["properties"] | dict.fromkeys(owner["properties"], True)
            ),
        }

    def _file(self, kind: str) -> Json:
        """A path, a path with its source's options, or the document itself."""
        sources, keys = self.kinds[kind], self._own(File)["properties"]
        options = {
            key: value for one in sources for key, value in self._own(one)["properties"].items()
        }
        options |= keys | {
            "format": _described(keys["format"]) | {"enum": [*(one.name for one in sources), None]}
        }
        located = _object(options) | {"required": ["path"]}
        return {"anyOf": [{"type": "string"}, located, {"type": "object", "required": ["kind"]}]}


def _object(properties: Json) -> Json:
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _described(schema: Json) -> Json:
    return {key: schema[key] for key in ("description", "default") if key in schema}
