"""The real Hugging Face client, against a small stand-in for the Hub."""

import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants, errors, hf_hub_download, hf_hub_url

from shallows.base.errors import DataError
from shallows.models.recipes.neural import Transformer
from shallows.text.vectors import hub
from shallows.text.vectors.loading import load_vectors
from shallows.text.vectors.repository import PINNED, Repository

COMMIT = "c" * 40
REFUSALS = {"gated": (403, "GatedRepo"), "absent": (404, "RepoNotFound"), "@old": (404, "RevisionNotFound")}
REFUSALS["optional"] = 404, "EntryNotFound"


class Hub(BaseHTTPRequestHandler):
    """Every model has one file, `here`. Like a mirror, it gives no reason for lacking another."""

    def do_HEAD(self):
        self.server.asked.append(self.path)
        path = self.path.replace("/resolve/", "@")
        usual = 200 if path.endswith("/here") else 404, None
        status, code = next((refusal for word, refusal in REFUSALS.items() if word in path), usual)
        self.send_response(status)
        found = {"X-Repo-Commit": COMMIT, "ETag": "tag"} if status == 200 or code == "EntryNotFound" else {}
        for header in {**found, **({"X-Error-Code": code} if code else {}), "Content-Length": "1"}.items():
            self.send_header(*header)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(b"x")


@pytest.fixture
def asked(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.asked = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        template = f"http://127.0.0.1:{server.server_port}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        # A client that ignored the template would send these tests' requests to the real Hub.
        assert hf_hub_url("a/b", "here").startswith("http://127.0.0.1:")
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setenv("SHALLOWS_CACHE", str(tmp_path / "cache"))
        yield server.asked
        server.shutdown()


@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("plain", "/plain/resolve/main"),
        ("owner/model@v1.0", "/owner/model/resolve/v1.0"),
        *((name, f"/{name}/resolve/{PINNED[name]}") for name in (Transformer().encoder, hub.DEFAULT_ENCODER)),
    ],
)
def test_a_name_asks_for_its_revision_even_beside_a_folder_like_its_owner(asked, tmp_path, monkeypatch, name, path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "owner").mkdir()
    with pytest.raises(DataError, match="has no tokenizer"):
        load_vectors(name)
    assert f"{path}/tokenizer.json" in asked


@pytest.mark.parametrize(
    ("name", "reason"), [("a/gated", "is gated"), ("a/absent", "no such model"), ("a/b@old", "no such revision")]
)
def test_each_failure_has_its_own_message(asked, name, reason):
    with pytest.raises(DataError, match=reason):
        Repository(name).fetch("here")


def test_offline_a_file_is_absent_only_if_the_hub_once_said_so(asked, monkeypatch):
    for offline in (False, True):
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", offline)
        repository = Repository("a/b")
        assert repository.fetch("here").read_bytes() == b"x" and repository.fetch("other") is None
    assert f"/a/b/resolve/{COMMIT}/other" in asked
    with pytest.raises(DataError, match="HF_HUB_OFFLINE is set"):
        repository.fetch("never-asked-for")


def test_offline_the_clients_own_record_of_a_missing_file_counts(asked, monkeypatch):
    Repository("a/b").fetch("here")
    with pytest.raises(errors.EntryNotFoundError):
        hf_hub_download("a/b", "optional")  # As another library would have asked.
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert Repository("a/b").fetch("optional") is None


def test_a_silent_hub_is_asked_once_and_the_cache_answers(asked, monkeypatch):
    repository = Repository("a/b")
    assert repository.fetch("here") and repository.fetch("other") is None
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 0.1)
    monkeypatch.setattr(Hub, "do_HEAD", lambda handler: (asked.append(handler.path), time.sleep(0.3)))
    asked.clear()
    repository = Repository("a/b")
    assert repository.fetch("here").read_bytes() == b"x" and repository.fetch("other") is None
    with pytest.raises(DataError, match="cannot be reached"):
        Repository("a/new").fetch("here")
    assert asked == ["/a/b/resolve/main/here", "/a/new/resolve/main/here"]
