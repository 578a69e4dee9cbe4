"""What AWS knows of a REST API and moto does not."""

from dataclasses import dataclass, field

from relay.messages import Json


@dataclass(frozen=True)
class Snapshot:
    """The definition as a deployment froze it."""

    methods: dict[str, Json]  # path -> HTTP method -> the method with its integration
    policy: Json | None

    def summary(self) -> Json:
        return {
            path: {
                verb: {
                    "authorizationType": method["authorizationType"],
                    "apiKeyRequired": method["apiKeyRequired"],
                }
                for verb, method in methods.items()
            }
            for path, methods in self.methods.items()
        }

    def backends(self) -> dict[str, str | None]:
        """Where each route sends its callers."""
        return {
            f"{verb} {path}": method["methodIntegration"].get("uri")
            for path, methods in self.methods.items()
            for verb, method in methods.items()
        }


@dataclass
class Stage:
    deployment: str
    created: int
    updated: int
    tags: dict[str, str] = field(default_factory=dict)
    canary: Json | None = None


@dataclass
class Api:
    id: str
    arn: str  # as a policy names it
    tags: dict[str, str] = field(default_factory=dict)
    policy: Json | None = None
    stages: dict[str, Stage] = field(default_factory=dict)
    deployments: dict[str, Snapshot] = field(default_factory=dict)
