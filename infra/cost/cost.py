"""Prints the manual's table of monthly costs, from what the template makes. It needs PyYAML."""

from dataclasses import dataclass

from resolve import Stack

# Dollars, at us-east-1's list prices and with no free tier.
GB_SECOND, INVOCATION, QUEUE_REQUEST = 0.0000166667, 0.20 / 1e6, 0.40 / 1e6
READ_UNIT, WRITE_UNIT, LOG_GB = 0.125 / 1e6, 0.625 / 1e6, 0.50
METRIC, ALARM, DASHBOARD = 0.30, 0.10, 3.00
TRAIL_EVENT, BUCKET_PUT = 2.00 / 1e5, 0.005 / 1e3

HOURS = 730
POLLS_AN_HOUR = 5 * 3 * 60  # an idle mapping has five pollers, which wait 20 seconds each time
WRITE_CALLS = 50_000  # to all services, which is what a trail bills


@dataclass(frozen=True)
class Account:
    resources: int
    sweep_seconds: float  # over all kinds. It is set by the functions' pacing
    watched_calls: int
    statuses: int  # that each kind's outcomes have in a usual hour


EMPTY = Account(resources=0, sweep_seconds=2, watched_calls=0, statuses=0)
TYPICAL = Account(resources=310, sweep_seconds=70, watched_calls=1000, statuses=2)


def monthly(account: Account, monitoring: str) -> dict[str, float]:
    stack = Stack({"Monitoring": monitoring})
    functions = list(stack.resources("AWS::Lambda::Function").values())
    rules = stack.resources("AWS::Events::Rule").values()
    schedules = [rule["ScheduleExpression"] for rule in rules if "ScheduleExpression" in rule]
    if set(schedules) != {"rate(1 hour)"}:
        raise ValueError(f"this counts hourly sweeps, and the template has {schedules}")
    alarms = stack.resources("AWS::CloudWatch::Alarm").values()
    mappings = stack.resources("AWS::Lambda::EventSourceMapping")

    sweeps, calls = len(schedules) * HOURS, account.watched_calls
    visits = account.resources * HOURS
    gigabytes = max(function["MemorySize"] for function in functions) / 1024
    # Each metric of ours has an alarm, but for the outcomes', which lean functions do not write.
    metrics = sum(alarm["Namespace"] == "Aftercare" for alarm in alarms)
    metrics += len(functions) * account.statuses if monitoring == "full" else 0
    return {
        "Lambda": (account.sweep_seconds * HOURS + 6 * calls) * gigabytes * GB_SECOND
        + (sweeps + 2 * calls) * INVOCATION,
        "SQS, mostly idle polling": (len(mappings) * POLLS_AN_HOUR * HOURS + 3 * sweeps + 6 * calls)
        * QUEUE_REQUEST,
        "DynamoDB": (visits + 10 * sweeps + 20 * calls) * READ_UNIT
        + (3 * sweeps + 100 * calls) * WRITE_UNIT,
        "Logs": (visits + sweeps + calls) * 700 / 1e9 * LOG_GB,
        "Metrics": metrics * METRIC,
        "Alarms": len(alarms) * ALARM,
        "Dashboard": len(stack.resources("AWS::CloudWatch::Dashboard")) * DASHBOARD,
    }


def table() -> str:
    columns = [monthly(it, level) for it in (EMPTY, TYPICAL) for level in ("full", "lean")]
    totals = [sum(column.values()) for column in columns]
    files = 12 * HOURS  # a trail writes one every five minutes
    trail = [0, 0] + [WRITE_CALLS * TRAIL_EVENT + files * BUCKET_PUT] * 2
    rows = {item: [column[item] for column in columns] for item in columns[0]} | {
        "**Total**": totals,
        "40 accounts in three regions": [120 * total for total in totals],
        "Added by `CreateTrail` beside another trail": trail,
    }
    lines = ["| A month | Empty, `full` | Empty, `lean` | Typical, `full` | Typical, `lean` |"]
    lines.append("|---|--:|--:|--:|--:|")
    for item, dollars in rows.items():
        lines.append(f"| {item} | {' | '.join(f'${amount:,.2f}' for amount in dollars)} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(table())
