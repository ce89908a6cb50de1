import hashlib
import json
import tarfile
from pathlib import Path

from leakaudit.engine.report import Report
from tests.servers import running_service


def test_a_data_folder_of_the_first_format_opens_whole(tmp_path):
    with tarfile.open(Path(__file__).with_name("first_format.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    then = json.loads((tmp_path / "replies.json").read_text())
    queued, *ended = then["audits"]
    assert [audit["status"] for audit in ended] == ["cancelled", "failed", "succeeded"]

    with running_service(tmp_path) as service, service.client_with(then["key"]) as client:
        for resource in ("models", "datasets", "audits"):
            for item in ended if resource == "audits" else then[resource]:
                assert client.get(f"/v1/{resource}/{item['id']}").json().items() >= item.items()
        for upload in then["models"] + then["datasets"]:
            stored = (service.data_dir / "files/uploads" / upload["id"] / "file").read_bytes()
            assert hashlib.sha256(stored).hexdigest() == upload["sha256"]

        results = f"/v1/audits/{ended[-1]['id']}"
        report = Report.model_validate_json(client.get(f"{results}/report").content)
        assert report.verdict == ended[-1]["verdict"]
        assert len(client.get(f"{results}/records").text.splitlines()) == 121
        assert client.get(f"{results}/report.html").is_success
        assert client.get(f"{results}/report.md").is_success
        assert service.report(queued["id"], client)["verdict"] == "fail"
