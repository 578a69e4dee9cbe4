"""An organization on moto, whose accounts a person reaches through a role."""

from functools import cache
from typing import Any
from urllib.parse import parse_qs

from harness import clients, template
from harness.account import TABLE, Account
from harness.environment import ACCOUNT, REGION, SECOND_REGION
from harness.stack import KINDS
from relay.messages import Request, Response, Send

ROLE = "aftercare-read"
DENIAL = b"""<?xml version="1.0"?><ErrorResponse><Error><Code>AccessDenied</Code>
<Message>Not authorized to perform: sts:AssumeRole</Message></Error></ErrorResponse>"""


class Organization:
    """`home` is its management account. moto lets anyone assume any role, and lists no regions."""

    def __init__(self, home: Account) -> None:
        self.home = home
        self.refusing: set[str] = set()
        self._organizations = home.client("organizations")
        self._organizations.create_organization(FeatureSet="ALL")
        home.relay.fill("sts", self._trust)
        home.relay.fill("account", _regions)

    def add(self, name: str) -> str:
        """Returns the new account's id."""
        made = self._organizations.create_account(AccountName=name, Email=f"{name}@example.com")
        return str(made["CreateAccountStatus"]["AccountId"])

    def _trust(self, request: Request, send: Send) -> Response:
        [arn] = parse_qs(request.body.decode()).get("RoleArn", [""])
        if any(account in arn for account in self.refusing):
            return Response(403, {"content-type": "text/xml"}, DENIAL)
        return send(request)


def _regions(_: Request, __: Send) -> Response:
    enabled = {"RegionOptStatus": "ENABLED_BY_DEFAULT"}
    regions = [enabled | {"RegionName": name} for name in (REGION, SECOND_REGION)]
    return Response.of({"Regions": regions})


class Installation:
    """The table and the functions, in one region of one account."""

    def __init__(self, home: Account, account: str, region: str, **settings: str) -> None:
        self.id, self.region, self._url = account, region, home.relay.url
        self._client = cache(clients.client)
        role = {"RoleArn": f"arn:aws:iam::{account}:role/admin", "RoleSessionName": "admin"}
        self._key = home.client("sts").assume_role(**role)["Credentials"]["AccessKeyId"]
        if (account, region) != (ACCOUNT, REGION):
            self.client("dynamodb").create_table(TableName=TABLE, **template.table())
        self.functions = {
            kind: home.start(kind, (account, region, self._key), **settings) for kind in KINDS
        }

    def client(self, service: str, agent: str | None = None) -> Any:
        return self._client(service, self.region, self._url, self._key, agent=agent)

    def sweep(self) -> None:
        for function in self.functions.values():
            function.sweep()
