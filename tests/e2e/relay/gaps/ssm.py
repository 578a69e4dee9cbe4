"""SSM documents: moto does not know `$DEFAULT`, and ends a list with an empty token."""

from relay.messages import Request, Response, Send


def fill(request: Request, send: Send) -> Response:
    asked = request.json()
    is_read = request.operation in ("DescribeDocument", "GetDocument")
    if is_read and asked.get("DocumentVersion") == "$DEFAULT":
        del asked["DocumentVersion"]
        request = request.with_json(asked)

    response = send(request)
    answer = response.json()
    if answer.get("NextToken") == "":
        del answer["NextToken"]
        return response.with_json(answer)
    return response
