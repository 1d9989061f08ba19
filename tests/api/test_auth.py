import httpx
import pytest

from app.api.settings import ServerSettings
from tests.api.calls import post, refusal, reply_on, started_upload
from tests.server import run_server

KEYS = ["first-secret", "second-secret"]
FRIEND = "https://friend.example"
OPEN_PATHS = {"/health", "/ready", "/status"}


@pytest.fixture(scope="module")
def log_path(tmp_path_factory):
    return tmp_path_factory.mktemp("log") / "server.log"


@pytest.fixture(scope="module")
def locked(tmp_path_factory, log_path):
    data, env = tmp_path_factory.mktemp("data"), {"SAIDWHEN_API_KEYS": ",".join(KEYS)}
    with (
        log_path.open("w") as log,
        run_server(data, "--cors-origins", FRIEND, env=env, log=log) as server,
    ):
        yield server


@pytest.fixture
def visitor(locked):
    with httpx.Client(base_url=locked.url, timeout=120) as client:
        yield client


def test_every_endpoint_but_the_probes_needs_a_key(visitor):
    paths = visitor.get("/openapi.json").json()["paths"]
    assert {"/transcribe", "/asr", "/jobs", "/metrics", *OPEN_PATHS} < set(paths)
    for path, methods in paths.items():
        for method in methods:
            status = visitor.request(method, path).status_code
            assert status == (200 if path in OPEN_PATHS else 401), path


@pytest.mark.parametrize(
    "header",
    [b"Bearer first", b"Bearer", b"first-secret", b"Bearer \xff", b"Basic \xff", b"Basic a"],
)
def test_a_wrong_key_is_refused(visitor, quiet, header):
    response = post(visitor, "/transcribe", quiet, {"authorization": header})
    assert refusal(response, 401)["code"] == "invalid_api_key"


def test_each_key_works_as_a_bearer_or_in_the_url(locked, visitor, quiet):
    for key in KEYS:
        assert post(visitor, "/transcribe", quiet, {"authorization": f"Bearer {key}"}).is_success
    url = locked.url.replace("//", f"//bazarr:{KEYS[0]}@")
    assert httpx.post(f"{url}/asr", files={"audio_file": quiet.read_bytes()}).is_success


def test_the_key_is_checked_before_the_upload_is_read(locked):
    with started_upload(locked, 10**9) as connection:
        assert reply_on(connection).status == 401


def test_cors_admits_only_the_origins_given(visitor, client):
    def allowed(client, origin):
        headers = {"origin": origin, "access-control-request-method": "POST"}
        headers["access-control-request-headers"] = "authorization"
        return client.options("/transcribe", headers=headers).headers.get(
            "access-control-allow-origin"
        )

    assert allowed(visitor, FRIEND) == FRIEND
    assert allowed(visitor, "https://other.example") is None
    assert allowed(client, FRIEND) is None
    refused = visitor.post("/transcribe", headers={"origin": FRIEND})
    assert refused.headers["access-control-allow-origin"] == FRIEND


def test_a_keyless_server_turns_other_sites_away(server, client, quiet):
    for headers in (
        {"origin": "https://other.example"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:1", "sec-fetch-site": "same-site"},
        {"host": "rebound.example", "origin": "http://rebound.example"},
    ):
        refusal(post(client, "/transcribe", quiet, headers), 403)
    refusal(client.get("/jobs", headers={"host": "rebound.example"}), 403)
    for headers in ({"origin": server.url}, {"host": "localhost:8000"}, {"host": "[::1]:8000"}):
        assert post(client, "/transcribe", quiet, headers).is_success


def test_logs_hold_no_transcript_prompt_name_or_key(visitor, log_path, sentence):
    visitor.headers["authorization"] = f"Bearer {KEYS[0]}"
    assert "garden" in post(visitor, "/transcribe", sentence, prompt="Private.").text
    files = {"audio_file": ("private.wav", b"private")}
    visitor.post("/asr", params={"initial_prompt": "private"}, files=files)
    post(visitor, "/transcribe", b"", {"authorization": "Bearer wrong-secret"})
    log = log_path.read_text().lower()
    assert "/asr" in log
    assert not [word for word in ("garden", "private", "secret") if word in log]


def test_an_open_address_needs_keys_or_consent():
    for given in ({"no_auth": True}, {"api_keys": "key"}):
        assert ServerSettings(host="0.0.0.0", **given).host == "0.0.0.0"
    for host in ("0.0.0.0", "::", ""):
        with pytest.raises(ValueError, match="--no-auth"):
            ServerSettings(host=host)
    assert ServerSettings().host == "127.0.0.1"


def test_a_container_published_on_loopback_is_as_closed_as_loopback(tmp_path):
    env = {"SAIDWHEN_PUBLISHED_ON_LOOPBACK": "true"}
    assert ServerSettings(host="0.0.0.0", published_on_loopback=True).host == "0.0.0.0"
    with run_server(tmp_path, "--api-only", env=env) as server:
        assert httpx.get(f"{server.url}/jobs").is_success
        refusal(httpx.get(f"{server.url}/jobs", headers={"host": "rebound.example"}), 403)


def test_the_port_that_kubernetes_injects_is_not_ours(monkeypatch):
    monkeypatch.setenv("SAIDWHEN_PORT", "tcp://10.0.0.11:80")
    assert ServerSettings().port == 8000
    assert ServerSettings(port=9000).port == 9000
