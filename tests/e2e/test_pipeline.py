"""The manual's Terraform recipe, word for word, with the real OpenTofu."""

from harness.manual import recipe

RECIPE = recipe("Terraform and OpenTofu")
ORDERS = {"/orders": "https://orders.example.com/v1"}
NEW_ROUTE = ORDERS | {"/refunds": "https://refunds.example.com"}


def served(account, tofu):
    api = tofu.saved("aws_api_gateway_rest_api.this")["id"]
    return sorted(account.relay.gateway.served(api, "prod").backends())


def test_a_body_change_with_no_triggers_fails_before_the_apply_and_if_forced_after_it(
    aws, opentofu
):
    tofu = opentofu("rest-api", aws)
    tofu.apply(name="shop", routes=ORDERS, tags={})

    stopped = tofu.job(routes=NEW_ROUTE).run(RECIPE)

    assert stopped.returncode == 1, stopped.stdout
    assert "not-deployed" in stopped.stdout
    assert "sha1(jsonencode(aws_api_gateway_rest_api.this.body))" in stopped.stdout
    assert "refunds" not in tofu.saved("aws_api_gateway_rest_api.this")["body"]

    [gate] = [line for line in RECIPE.splitlines() if "aftercare explain" in line]
    forced = tofu.job().run(RECIPE.replace(gate, ""))

    assert forced.returncode == 1, forced.stdout
    assert "Apply complete" in forced.stdout
    assert "routes-differ" in forced.stdout
    assert served(aws, tofu) == ["GET /orders"]


def test_with_triggers_the_job_passes(aws, opentofu):
    tofu = opentofu("rest-api-with-triggers", aws)
    tofu.apply(name="shop", routes=ORDERS, tags={})

    done = tofu.job(routes=NEW_ROUTE).run(RECIPE)

    assert done.returncode == 0, done.stdout
    assert "2 healthy" in done.stdout
    assert served(aws, tofu) == ["GET /orders", "GET /refunds"]


def test_with_an_opted_in_stage_and_the_stack_the_job_waits_and_passes(stack, opentofu):
    tofu = opentofu("rest-api", stack)
    tofu.apply(name="gated-shop", routes=ORDERS)
    stack.wait_until_idle()

    done = tofu.job(routes=NEW_ROUTE).run(RECIPE)

    assert done.returncode == 0, done.stdout
    assert served(stack, tofu) == ["GET /orders", "GET /refunds"]
