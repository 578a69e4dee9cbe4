"""Works out what infra/template.yaml makes, for given parameters in a given region."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

Json = dict[str, Any]
TEMPLATE: Json = yaml.safe_load((Path(__file__).parents[1] / "template.yaml").read_text())
NOTHING = object()


def _by_name(resource: str, attribute: str) -> str:
    return f"{resource}.{attribute}"


class Stack:
    """`lookup` gives an attribute of a resource, or with "Ref" the resource's own value."""

    def __init__(
        self,
        parameters: Json,
        region: str = "us-east-1",
        account: str = "111122223333",
        lookup: Callable[[str, str], str] = _by_name,
    ) -> None:
        self._lookup = lookup
        self._values: Json = {
            "AWS::AccountId": account,
            "AWS::NoValue": NOTHING,
            "AWS::Partition": "aws",
            "AWS::Region": region,
            "AWS::StackName": "aftercare",
        }
        for name, declared in TEMPLATE["Parameters"].items():
            value = str(parameters.get(name, declared.get("Default", "")))
            is_list = declared["Type"] == "CommaDelimitedList"
            self._values[name] = value.split(",") if is_list else value

    def resources(self, type_name: str) -> dict[str, Json]:
        """The properties of those that are made, by logical id."""
        return {
            name: self.value(resource["Properties"])
            for name, resource in TEMPLATE["Resources"].items()
            if resource["Type"] == type_name
            and ("Condition" not in resource or self._holds(resource["Condition"]))
        }

    def value(self, written: Any) -> Any:
        match written:
            case list():
                return [value for value in map(self.value, written) if value is not NOTHING]
            case {"Ref": str(name)}:
                return self._values[name] if name in self._values else self._lookup(name, "Ref")
            case {"Condition": str(name)}:
                return self._holds(name)
            case {"Fn::If": [name, then, otherwise]}:
                return self.value(then if self._holds(name) else otherwise)
            case {"Fn::GetAtt": [resource, attribute]}:
                return self._lookup(resource, attribute)
            case {"Fn::Sub": str(text)}:
                return re.sub(r"\$\{(.+?)\}", lambda found: self._named(found[1]), text)
            case dict() if any(key.startswith("Fn::") for key in written):
                [(function, arguments)] = written.items()
                return _call(function, self.value(arguments))
            case dict():
                pairs = ((key, self.value(value)) for key, value in written.items())
                return {key: value for key, value in pairs if value is not NOTHING}
        return written

    def _holds(self, condition: str) -> bool:
        return bool(self.value(TEMPLATE["Conditions"][condition]))

    def _named(self, name: str) -> str:
        return str(self.value({"Fn::GetAtt": name.split(".")} if "." in name else {"Ref": name}))


def _call(function: str, arguments: list[Any]) -> Any:
    match function, arguments:
        case "Fn::And", _:
            return all(arguments)
        case "Fn::Or", _:
            return any(arguments)
        case "Fn::Not", [condition]:
            return not condition
        case "Fn::Equals", [one, other]:
            return one == other
        case "Fn::Join", [between, parts]:
            return between.join(parts)
        case "Fn::Split", [between, text]:
            return text.split(between)
        case "Fn::Select", [index, items]:
            return items[index]
    raise ValueError(f"the template uses {function}, which this does not know")
