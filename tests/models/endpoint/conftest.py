from contextlib import ExitStack, closing

import pytest

from leakaudit.models.endpoint import Endpoint, open_endpoint
from tests.models.endpoint.mock_server import mock_server


@pytest.fixture
def resources():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(resources):
    return lambda answer, **options: resources.enter_context(mock_server(answer, **options))


@pytest.fixture
def connect(resources):
    def connect(url, **settings):
        model = open_endpoint(Endpoint(url=url, **settings), allow=["127.0.0.1"])
        return resources.enter_context(closing(model))

    return connect
