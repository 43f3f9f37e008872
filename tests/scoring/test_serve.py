"""Each test talks to a real server process, on a loopback port that the process chose."""

import asyncio
import json
import os
import re
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import psutil
import pytest
from support import SHALLOWS, posix_only, topics

import shallows
from shallows.scoring.serve.gathering import Gatherer

httpx = pytest.importorskip("httpx")
pytest.importorskip("fastapi")

TEXTS, LABELS = topics(120)
TOKEN = "sesame"


@contextmanager
def serving(path, *flags, token=None, said=""):
    environment = {name: value for name, value in os.environ.items() if name != "SHALLOWS_TOKEN"}
    environment |= {"SHALLOWS_TOKEN": token} if token else {}
    command = [*SHALLOWS, "serve", str(path), "--port", "0", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as process:
        try:
            notice = process.stderr.readline()
            url = re.match(r"Serving on (http://127\.0\.0\.1:\d+)", notice)[1]
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            with httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False) as client:
                client.server = psutil.Process(process.pid)
                yield client
            if os.name == "posix":  # Windows sends Ctrl-C to a whole console.
                process.send_signal(signal.SIGINT)
                assert (process.communicate(timeout=60)[1], process.returncode) == (said, 0)
        finally:
            process.kill()


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("served") / "model.safetensors"
    shallows.Classifier().fit(TEXTS, LABELS).model_.save(path)
    return path


@pytest.fixture(scope="module")
def client(path):
    with serving(path, "--max-body", "20kB", "--max-batch", "300", token=TOKEN) as client:
        yield client


def predict(client, **request):
    return client.post("/predict", json=request).raise_for_status().json()


def test_answers_are_the_models_own(client, path):
    model, texts = shallows.load(path), TEXTS * 2
    results = predict(client, texts=texts)["results"]
    assert [result["prediction"] for result in results] == model.predict(texts)
    np.testing.assert_allclose([result["probability"] for result in results], model.predict_proba(texts).max(axis=1))
    assert predict(client, text=texts[7]) == results[7]


def test_top_k_thresholds_and_texts_with_nothing_known(client):
    ranked = predict(client, text="rain storm bread", top_k=10**30)
    assert ranked["prediction"] == ["weather", "food", "sport"] and sum(ranked["probability"]) == pytest.approx(1)
    assert predict(client, text="rain bread goal", threshold=0.999)["prediction"] is None
    assert predict(client, text="") == {"prediction": None, "probability": None}
    assert predict(client, texts=[]) == {"results": []}


def test_explanations_are_the_models_own(client, path):
    expected = shallows.load(path).explain("rain and bread", label="food")
    reasons = client.post("/explain", json={"text": "rain and bread", "label": "food"}).json()
    assert reasons == vars(expected) | {"parts": list(map(list, expected.parts))}
    refusal = client.post("/explain", json={"text": "rain", "label": "music"})
    assert refusal.status_code == 422 and "no label 'music'" in refusal.json()["detail"]


def test_it_describes_its_model_and_routes(client):
    facts = client.get("/model").json()
    assert (facts["task"], facts["input"], facts["labels"]) == ("single-label", "text", sorted(set(LABELS)))
    assert facts["limits"] == {"max_body": 20_000, "max_batch": 300}
    routes = client.get("/openapi.json").json()["paths"]
    assert set(routes) == {"/predict", "/explain", "/model", "/health"}
    schema = routes["/predict"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    assert set(schema["properties"]) == {"text", "texts", "top_k", "threshold"}


@pytest.mark.parametrize("header", [b"", b"Bearer", b"Bearer sesam", b"Basic sesame", b"Bearer s\xe9same"])
def test_only_health_needs_no_token(client, header):
    headers = {"Authorization": header}
    for method, route in ("POST", "/predict"), ("POST", "/explain"), ("GET", "/model"):
        refusal = client.request(method, route, content=b"not even JSON", headers=headers)
        assert (refusal.status_code, refusal.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert client.get("/health", headers=headers).json() == {"status": "ok"}


def test_limits_give_413_only_when_passed(client):
    full = b'{"text": "rain"}'.ljust(20_000)
    for route in "/predict", "/explain":
        for content, status in (full, 200), (full + b" ", 413), (iter([full]), 200), (iter([full, b" "]), 413):
            assert client.post(route, content=content).status_code == status
    assert [client.post("/predict", json={"texts": ["a"] * count}).status_code for count in (300, 301)] == [200, 413]


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"[]",
        b"{}",
        b'{"text": 5}',
        b'{"text": ["a", "b"]}',
        b'{"texts": "a"}',
        b'{"texts": ["a", null]}',
        b'{"text": "a", "texts": ["a"]}',
        b'{"text": "a", "topk": 2}',
        b'{"text": "a", "top_k": 0}',
        b'{"text": "a", "threshold": NaN}',
        b'{"text": "\\ud83d"}',
        b'{"text": "\xff"}',
        pytest.param(b"[" * 10_000, id="deep"),
    ],
)
def test_malformed_requests_give_422(client, body):
    refusal = client.post("/predict", content=body)
    assert refusal.status_code == 422 and isinstance(refusal.json()["detail"], str)


def test_a_refusal_says_what_to_send(client):
    assert client.post("/predict", json={}).json()["detail"] == "body: give either text or texts."
    assert "fields are 'text', 'texts'" in client.post("/predict", json={"subject": "rain"}).json()["detail"]


def test_a_client_that_hangs_up_disturbs_nothing(client):
    with socket.create_connection(("127.0.0.1", client.base_url.port)) as connection:
        head = f"POST /predict HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: 50\r\n\r\n{{"
        connection.sendall(head.encode())
    assert predict(client, text="rain")["prediction"] == "weather"


def test_64_clients_at_once_each_get_their_own_answer(client):
    with ThreadPoolExecutor(64) as pool:
        assert list(pool.map(lambda text: predict(client, text=text)["prediction"], TEXTS)) == LABELS


def test_requests_that_arrive_together_share_a_call_but_not_an_error():
    calls = []

    def divide(by, numbers):
        calls.append(numbers)
        return [by // number for number in numbers]

    async def ask(*requests):
        gatherer = Gatherer(divide)
        return await asyncio.gather(*(gatherer.answer(*request) for request in requests), return_exceptions=True)

    assert asyncio.run(ask((12, [1, 2]), (6, [3]), (12, []), (12, [4]))) == [[12, 6], [2], [], [3]]
    assert calls == [[1, 2, 4], [3]]
    good, bad = asyncio.run(ask((12, [3]), (12, [0])))
    assert good == [4] and isinstance(bad, ZeroDivisionError)


def test_a_body_of_many_parts_is_refused_unparsed_but_a_text_may_hold_anything(path):
    with serving(path) as client:
        keys = client.post("/explain", json={str(number): 0 for number in range(9000)})
        assert keys.status_code == 422 and "9,000 keys" in keys.json()["detail"]
        assert client.post("/predict", json={"text": [[]] * 30_000}).status_code == 413
        texts = ["rain \\", json.dumps({str(number): ["rain"] for number in range(6000)}), '\\" rain']
        assert [result["prediction"] for result in predict(client, texts=texts)["results"]] == ["weather"] * 3


def test_a_wide_answer_is_whole_and_in_order(tmp_path):
    names = [f"w{number}" for number in range(400)]
    shallows.Classifier().fit(names * 2, names * 2).model_.save(tmp_path / "model")
    with serving(tmp_path / "model") as client:
        results = predict(client, texts=names[:70], top_k=400)["results"]
    assert [(result["prediction"][0], len(result["probability"])) for result in results] == [
        (n, 400) for n in names[:70]
    ]


def until(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert result
    return result


@posix_only
def test_each_worker_answers_and_a_dead_one_is_replaced(path):
    said = "Warning: A worker stopped with status -9. Starting another.\n"
    with serving(path, "--workers", "2", said=said) as client:
        until(lambda: len(client.server.children()) == 2)
        workers = client.server.children()
        for resting in workers:
            resting.suspend()
            reply = client.post("/predict", json={"text": "rain"}, headers={"Connection": "close"})
            resting.resume()
            assert reply.json()["prediction"] == "weather"
        workers[0].kill()
        workers += until(lambda: set(client.server.children()) - set(workers))
        assert predict(client, text="goal")["prediction"] == "sport"
    assert not any(worker.is_running() for worker in workers)


def other_model(kind):
    if kind == "pair":
        pairs = [[text, label] for text, label in zip(TEXTS, LABELS, strict=True)]
        return shallows.Classifier("overlap").fit(pairs, [label == "food" for label in LABELS]), pairs
    if kind == "tagging":
        sentences = [text.split() for text in TEXTS]
        tags = [[str(len(word) % 2) for word in sentence] for sentence in sentences]
        return shallows.Tagger(shallows.CRF(vectors=None)).fit(sentences, tags), sentences
    if kind == "regression":
        return shallows.Regressor().fit(TEXTS, [len(label) for label in LABELS]), TEXTS
    return shallows.Classifier().fit(TEXTS, [[label, "any"] for label in LABELS]), TEXTS


@pytest.mark.parametrize("kind", ["pair", "tagging", "regression", "multi-label"])
def test_every_task_is_served(tmp_path, kind):
    estimator, inputs = other_model(kind)
    estimator.model_.save(tmp_path / "model")
    with serving(tmp_path / "model") as client:
        results = predict(client, texts=inputs[:9])["results"]
        assert [result["prediction"] for result in results] == estimator.model_.predict(inputs[:9])
        assert predict(client, text=inputs[3]) == results[3]
        ranking = client.post("/predict", json={"text": inputs[0], "top_k": 2})
        assert ranking.status_code == (422 if kind in ("tagging", "regression") else 200)
        assert client.post("/explain", json={"text": inputs[0]}).status_code == (422 if kind == "tagging" else 200)
        assert client.get("/model").json()["task"] == estimator.model_.task
        assert client.get("/openapi.json").status_code == 200


def test_fasttexts_models_are_served(shared):
    with serving(shared / "data/models/lid.176.ftz") as client:
        assert predict(client, text="Das ist\nein deutscher Satz.")["prediction"].endswith("de")
        assert client.post("/explain", json={"text": "Das ist gut"}).json()["label"].endswith("de")
        assert len(client.get("/model").json()["labels"]) == 176


def test_a_taken_port_or_an_empty_token_is_one_clear_error(cli, client, path, monkeypatch):
    taken = cli("serve", path, "--port", client.base_url.port)
    assert taken.code == 2 and "Choose another --port" in taken.err
    monkeypatch.setenv("SHALLOWS_TOKEN", " ")
    empty = cli("serve", path, "--port", client.base_url.port)
    assert empty.code == 2 and "SHALLOWS_TOKEN is empty" in empty.err


def test_a_model_of_records_takes_objects_lists_and_whole_texts(tmp_path):
    records = [{"subject": text, "body": f"{text} again", "tier": n % 4} for n, text in enumerate(TEXTS)]
    labelled = [record | {"label": label} for record, label in zip(records, LABELS, strict=True)]
    model = shallows.train(labelled, feature="tier", out=tmp_path / "model")
    with serving(tmp_path / "model") as client:
        assert client.get("/model").json()["fields"] == ["subject", "body", "tier"]
        results = predict(client, texts=records)["results"]
        np.testing.assert_allclose([r["probability"] for r in results], model.predict_proba(records).max(axis=1))
        assert predict(client, text=list(records[1].values())) == results[1]
        assert predict(client, text="rain") == predict(client, text={"body": "rain", "unread": [1]})
        assert client.post("/explain", json={"text": {"subject": "rain"}}).json()["parts"][0][0] == "subject: rain"
        refused = client.post("/predict", json={"text": {"title": "rain"}})
        assert refused.status_code == 422 and "'subject', 'body'" in refused.json()["detail"]
        assert "an object with 'subject', 'body', 'tier'" in client.post("/predict", json={"text": 3}).json()["detail"]
