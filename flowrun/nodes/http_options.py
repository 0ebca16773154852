"""The options of the `http` node."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from flowrun.language.nodes import NodeOptions
from flowrun.language.plans import Condition, Deferred, DeferredText
from flowrun.language.triggers import Method
from flowrun.language.values import Origin, Woven
from flowrun.nodes.headers import Headers


class Basic(NodeOptions):
    username: str
    password: str = ""


class OAuth2(NodeOptions):
    token_url: str
    client_id: str
    client_secret: str | None = None
    refresh_token: str | None = Field(None, description="Without one, the client's own grant.")
    scope: str | None = None
    basic: bool = Field(False, description="Send the client's credentials as a header.")


class Auth(NodeOptions):
    one_of = (("basic", "bearer", "oauth2"),)

    basic: Basic | None = None
    bearer: str | None = Field(None, pattern=r"^\s*[!-~]+\s*$")
    oauth2: OAuth2 | None = None


class Pages(NodeOptions):
    per_item = ("items", "next", "query", "while")
    item_names = ("response", "loop")
    item_origin = Origin.FETCHED
    at_most_one_of = (("next", "query"),)

    items: Deferred | None = Field(None, description="A page's list. Default: its body.")
    next: DeferredText | None = Field(None, description="The next URL. Default: the Link header's.")
    query: dict[str, Deferred] | None = Field(None, description="The next page's parameters.")
    more: Condition | None = Field(None, alias="while", description="Whether there is more.")
    max: int = Field(1000, ge=1, description="More pages than this fail the step.")


def _pages(value: Any) -> Any:
    return ({} if value else None) if isinstance(value, bool) else value


Parameters = dict[str, str | list[str] | Any | None]


class HttpOptions(NodeOptions):
    shorthand = "url"
    at_most_one_of = (("json", "form", "body"),)

    url: Woven = Field(description="A value placed after the host is percent-encoded.")
    method: Method | None = Field(None, description="Default: POST with a body, else GET.")
    headers: Headers = Field({})
    query: Parameters = Field({}, description="A list repeats a parameter; null leaves it out.")
    json_body: Any = Field(None, alias="json", description="A body to send as JSON.")
    form: Parameters | None = Field(None, description="A body to send as a form.")
    body: Woven | None = Field(None, description="Text. Values are escaped in JSON and XML.")
    auth: Auth | None = Field(None, description="`basic`, `bearer` or `oauth2`.")
    pages: Annotated[Pages | None, BeforeValidator(_pages, bool | Pages | None)] = Field(
        None, description="Fetch every page. The body is then the list of all their items."
    )
    allow_private: bool = Field(
        False, description="Let a host that comes from outside the flow be a private address."
    )
