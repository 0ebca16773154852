"""The parts of the examples that their own tests leave out: signatures, OAuth and real waits."""

import hmac
import json

from tests.harness import EXAMPLES, cli, eventually, rows, settled, statuses, write
from tests.standins.server import Reply


def test_a_signed_delivery_reaches_slack_once(serve, workspace, setenv):
    setenv(GITHUB_WEBHOOK_SECRET="hook-secret", GITHUB_CHANNEL="#general")
    server = serve(EXAMPLES / "github_to_slack.yaml")
    issue = {"title": "<!channel> help", "html_url": "https://github.example/1"}
    body = json.dumps({"action": "opened", "issue": issue, "repository": {"full_name": "a/b"}})
    signature = hmac.new(b"hook-secret", body.encode(), "sha256").hexdigest()
    headers = {
        "Content-Type": "application/json",
        "X-GitHub-Event": "issues",
        "X-GitHub-Delivery": "1",
    }

    codes = [
        server.post(
            "/github", content=body, headers={**headers, "X-Hub-Signature-256": signed}
        ).status_code
        for signed in ("sha256=0", f"sha256={signature}", f"sha256={signature}")
    ]

    settled()
    assert codes == [401, 202, 200]
    assert [post["text"] for post in workspace.posts] == [
        "New issue in a/b: <https://github.example/1|&lt;!channel&gt; help>"
    ]


def test_every_page_of_an_oauth_api_reaches_airtable(api, base, setenv):
    def page(request):
        assert request.headers["authorization"] == "Bearer issued"
        start = int(request.query.get("cursor", [0])[0])
        contact = {"name": "A", "stage": "lead", "updated_at": "2027-01-01T00:00:00Z"}
        contacts = [{"id": start + n, **contact} for n in range(12)]
        return Reply({"contacts": contacts, "next_cursor": None if start else "12"})

    api.routes |= {"/oauth/token": Reply({"access_token": "issued"}), "/contacts": page}
    setenv(CRM_URL=api.url, CRM_CLIENT_ID="id", CRM_CLIENT_SECRET="client-secret")
    flow = EXAMPLES / "sync_contacts.yaml"
    assert cli("setup", flow).exit_code == 0

    assert [json.loads(cli("run", flow).stdout) for _ in range(2)] == [{"contacts": 24}] * 2

    assert len(rows("Contacts")) == 24
    assert api.requests[-1].query["updated_since"][0] > "2026"


def test_a_large_refund_waits_for_its_approval(serve, api, setenv):
    setenv(REFUND_TOKEN="shop-token", REFUND_APPROVERS="finance", STRIPE_API_KEY="stripe-key")
    server = serve(
        write((EXAMPLES / "refund.yaml").read_text().replace("https://api.stripe.com", api.url))
    )

    answer = server.post(
        "/refunds?token=shop-token", json={"request": "r", "payment": "p", "amount": 80.1}
    )

    eventually(lambda: statuses() == ["waiting"])
    assert (answer.status_code, api.applied) == (202, [])
    assert cli("runs", "approve", "last", "--as", "finance").exit_code == 0
    settled()
    assert [request.body for request in api.applied] == [b"payment_intent=p&amount=8010"]
    assert rows("Refunds")[0]["decided_by"] == "finance"
