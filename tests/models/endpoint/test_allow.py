"""The allow-list is decided from text alone, so nothing here opens a socket."""

import json

import pytest
from pydantic import ValidationError

from leakaudit.core.errors import EndpointError
from leakaudit.models.endpoint import Endpoint, check_allowed, open_endpoint
from leakaudit.models.endpoint.allow import split_patterns


@pytest.mark.parametrize(
    ("url", "pattern"),
    [
        ("https://models.test/a", "models.test"),
        ("https://MODELS.test:8443/a", " Models.Test "),
        ("https://models.test/a", "models.test:443"),
        ("https://a.b.models.test/a", "*.models.test"),
        ("https://models.test/a", "*"),
        ("http://models.test:81/a", "http://models.test:81"),
        ("http://127.0.0.1:5000/a", "127.0.0.1:*"),
        ("http://localhost:5000/a", "localhost"),
        ("http://[::1]:5000/a", "[::1]:5000"),
        ("http://[::1]:5000/a", "[0:0::1]"),
    ],
)
def test_pattern_admits_its_host_and_nothing_does_by_default(url, pattern):
    endpoint = Endpoint(url=url)
    check_allowed(endpoint, split_patterns(f"other.test,{pattern}"))
    check_allowed(endpoint, [endpoint.own_pattern()])
    with pytest.raises(EndpointError, match="LEAKAUDIT_ENDPOINT_ALLOW"):
        check_allowed(endpoint, [])


@pytest.mark.parametrize(
    ("url", "pattern"),
    [
        ("https://models.test.other.test/", "models.test"),
        ("https://othermodels.test/", "*.models.test"),
        ("https://models.test@other.test/", "models.test"),
        ("https://other.test/models.test", "models.test"),
        ("https://other.test#@models.test/", "models.test"),
        ("https://models.test:8443/", "models.test:443"),
        ("https://10.0.other.test/", "10.0.*"),
        ("http://models.test/", "models.test"),
        ("http://models.test/", "*"),
        ("http://127.0.0.1/", "https://127.0.0.1"),
        ("http://127.0.0.1/", ""),
    ],
)
def test_lookalikes_and_plain_http_are_refused(url, pattern):
    with pytest.raises(EndpointError) as refusal:
        check_allowed(Endpoint(url=url), [pattern])
    assert refusal.value.code == "endpoint_not_allowed"


@pytest.mark.parametrize(
    "pattern", ["10.0.*", "10.0.0.0/8", "https://a.test/hush", "hush@a.test", "a.test:99999", "::1"]
)
def test_a_pattern_that_could_admit_nothing_is_refused_without_being_quoted(pattern):
    with pytest.raises(ValueError, match="host:port") as refusal:
        split_patterns(f"b.test, {pattern}")
    assert "hush" not in str(refusal.value)


def test_an_ipv6_zone_cannot_pose_as_a_domain():
    with pytest.raises(ValidationError):
        Endpoint(url="https://[::1%x.models.test]/")


def test_unlisted_server_is_never_called(serve):
    server = serve(lambda call: {})
    with pytest.raises(EndpointError, match="not allowed"):
        open_endpoint(Endpoint(url=server.url), allow=[f"127.0.0.1:{server.server_port + 1}"])
    assert not server.calls


@pytest.mark.parametrize(
    "settings",
    [
        {"url": "ftp://models.test/?key=hush"},
        {"url": "models.test/?key=hush"},
        {"url": "https://user:hush/x@models.test/"},
        {"url": "https://models.test/a\nb?key=hush"},
        {"url": "https://models.test/", "headers": {"Key": "hush\r\nOther: 1"}},
        {"url": "https://models.test/", "headers": {"Content-Length": "hush"}},
    ],
)
def test_malformed_settings_are_refused_without_being_quoted(settings):
    with pytest.raises(ValidationError) as refusal:
        Endpoint(**settings)
    assert "hush" not in str(refusal.value)


def test_public_form_has_no_secret():
    endpoint = Endpoint(url="https://hush:hush@models.test/a?hush#hush", headers={"Key": "hush"})
    assert endpoint.public()["url"] == "https://models.test/a"
    assert "hush" not in json.dumps(endpoint.public()) + repr(endpoint) + repr(endpoint.address)
