"""What `kernway silo` refuses: strangers, bad requests, and clients that would hold it up."""

import contextlib
import random
import ssl
import subprocess
import threading
from pathlib import Path

import grpc
import pytest
from grpc import StatusCode
from silos import GRAINS, METHODS, Silo, connect, failure, make_identity, refusal, serving, wait_until, wire

TOKEN = "c0rrect-h0rse"


@pytest.fixture(scope="module")
def shared_silo():
    with serving(GRAINS, KERNWAY_TOKEN=TOKEN) as silo:
        silo.tell([7], [5])
        yield silo
        assert silo.end() == ""


@pytest.fixture
def silo(shared_silo):
    """After each test it must still serve, with nothing changed."""
    yield shared_silo
    assert shared_silo.totals() == {7: 5}
    assert shared_silo.get("/healthz")[0] == 200


@pytest.fixture
def no_network():
    start = ["unshare", "--map-root-user", "--net"]
    if subprocess.run([*start, "true"], capture_output=True, check=False).returncode:
        pytest.skip("this system allows no network namespace")
    return start


def listening_hosts(silo):
    """As the kernel spells them."""
    process = Path(f"/proc/{silo.process.pid}")
    own = {str(link.readlink()) for link in process.glob("fd/*")}
    rows = [line.split() for table in process.glob("net/tcp*") for line in table.read_text().splitlines()[1:]]
    return [row[1].partition(":")[0] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in own]


def test_it_listens_on_loopback_by_default(silo):
    assert listening_hosts(silo) == ["0100007F", "0100007F"]


@pytest.mark.parametrize("flag", ["--listen", "--http"])
def test_another_address_needs_a_token(no_network, flag):
    for address in ("0.0.0.0:0", "[::]:0", "192.0.2.1:7000", "0:0", "localhost.example:0"):
        assert "needs a token" in refusal(
            GRAINS, flag, address, status=2, start=no_network, KERNWAY_TOKEN=" "
        )


def test_with_a_token_it_listens_anywhere(no_network):
    flags = ["--listen", "0.0.0.0:0", "--advertise", "here"]
    with Silo(GRAINS, *flags, http="0.0.0.0:0", start=no_network, KERNWAY_TOKEN=TOKEN) as silo:
        assert silo.process.stdout.readline().count('"here:') == 2
        assert listening_hosts(silo) == ["00000000", "00000000"]


@pytest.mark.parametrize(
    "header", [None, "Bearer ", "Bearer wrong", f"Bearer {TOKEN}x", f"Bearer {TOKEN[:-1]}", TOKEN]
)
def test_a_wrong_token_gets_nothing(silo, header):
    metadata = [] if header is None else [("authorization", header)]
    requests = {
        "Query": wire.Query(route=silo.route),
        "Batch": silo.batch(silo.column([7], [1])),
        "Subscription": wire.Subscription(route=silo.route, type=silo.types()["counter"]),
    }
    before = silo.metric("server_refused_tokens_total")
    for name, method in METHODS.items():
        error = failure(next, silo.stream(name, requests[method.input_type.name], metadata=metadata))
        assert error.code() == StatusCode.UNAUTHENTICATED
        assert error.details() in {"the token is wrong", "it needs a token"}
    assert silo.get("/metrics", metadata) == (401, "the token is wrong or missing\n")
    assert silo.get("/healthz", metadata) == (200, "serving\n")
    assert silo.metric("server_refused_tokens_total") == before + len(METHODS) + 1


def test_a_token_file_works_as_it_was_saved_and_wins_over_the_environment():
    Path("my token é").write_bytes(b"\xef\xbb\xbfsecret\r\n")
    with serving(GRAINS, "--token-file", "my token é", KERNWAY_TOKEN=TOKEN) as silo:
        assert failure(silo.describe).code() == StatusCode.UNAUTHENTICATED
        silo.token = "secret"
        assert silo.totals() == {}


@pytest.mark.parametrize(
    "text",
    [b"", b"\xef\xbb\xbf \r\n", b"secret\nsecret\n", "secret".encode("utf-16"), b"secret" * 200_000],
    ids=range(5),
)
def test_a_file_without_a_token_is_refused(text):
    Path("my.token").write_bytes(text)
    message = refusal(GRAINS, "--token-file", "my.token", status=1)
    assert "my.token" in message
    assert "secret" not in message


def test_bytes_that_are_no_request_are_refused(silo):
    whole = silo.batch(silo.column(range(4), range(4))).SerializeToString()
    refusals = {StatusCode.INVALID_ARGUMENT, StatusCode.NOT_FOUND}
    seeded = random.Random(1)
    for name in METHODS:
        for data in [b"", b"\0", *(seeded.randbytes(seeded.randrange(1, 200)) for _ in range(20))]:
            assert failure(silo.call, name, data).code() in refusals
    for size in range(len(silo.batch().SerializeToString()) + 1, len(whole)):
        assert failure(silo.call, "Deliver", whole[:size]).code() == StatusCode.INVALID_ARGUMENT


@pytest.mark.parametrize(
    "fields",
    [
        {"type": 1},
        {"producer": 1},
        {"kind": 3},
        {"mode": 9},
        {"mode": wire.Column.ASK},
        {"keys": bytes(8)},
        {"messages": bytes(15)},
        {"first": 0},
        {"first": 2**64 - 1},
        {"first": 0, "numbers": [1 << 41, 1 << 40]},
    ],
    ids=str,
)
def test_nothing_of_a_malformed_batch_is_applied(silo, fields):
    bad = wire.Column(**{"keys": bytes(16), "messages": bytes(16), "first": 1 << 40} | fields)
    error = failure(silo.call, "Deliver", silo.batch(silo.column([7, 8], [1, 1]), bad))
    assert error.code() == StatusCode.INVALID_ARGUMENT


def test_requests_that_would_blow_up_are_refused_before_they_do(silo):
    start = silo.batch().SerializeToString()
    before = silo.peak_megabytes()
    for name, data in [
        ("Deliver", start + b"\x2a\x00" * 2_000_000),  # Empty columns.
        ("Deliver", start + b"\x22\x00" * 2_000_000),  # Empty producers.
        ("Describe", b"\x12\x00" * 2_000_000),  # Empty types.
        ("Deliver", start + b"\x7b" * 2_000_000),  # Nested groups.
        ("Deliver", start + b"\x2a\xff\xff\xff\xff\x07"),  # A column of 2 GiB.
    ]:
        assert failure(silo.call, name, data).code() == StatusCode.INVALID_ARGUMENT
    for compression in (grpc.Compression.Gzip, grpc.Compression.Deflate):
        error = failure(silo.call, "Deliver", bytes(64 << 20), compression=compression)
        assert error.code() == StatusCode.UNIMPLEMENTED
    assert silo.peak_megabytes() < before + 48


def test_an_oversized_request_is_refused(silo):
    count = (4 << 20) // 16
    error = failure(silo.call, "Deliver", silo.batch(silo.column([7] * count, [1] * count)))
    assert error.code() == StatusCode.RESOURCE_EXHAUSTED


def test_no_call_carries_code(silo):
    """A caller can only name a type that the silo was started with."""
    assert sorted(METHODS) == ["Deliver", "Describe", "Listen", "Settle", "Snapshot"]
    for name in (GRAINS.read_bytes(), bytes(GRAINS), b"Last<float>"):
        query = wire.Query(route=silo.route, types=[wire.Type(name=name)])
        assert failure(silo.call, "Describe", query).code() == StatusCode.FAILED_PRECONDITION
    assert (
        failure(silo.channel.unary_unary("/kernway.silo.v1.Silo/Load"), b"").code()
        == StatusCode.UNIMPLEMENTED
    )
    assert silo.types().keys() == {"counter"}


def test_http_has_two_pages_and_reads_little(silo):
    Path("file").touch()
    for path in ("/", "/file", str(GRAINS), "/healthz/../metrics", "/healthz%00/metrics", "/metrics/"):
        assert "kernway_" not in silo.get(path)[1]
    assert silo.get(str(GRAINS), silo.credentials())[0] == 404
    assert silo.get("/metrics", {"Content-Length": str(1 << 40)}, method="PUT")[0] == 405
    with contextlib.suppress(ConnectionError):
        assert silo.get("/healthz", {"Padding": "x" * 20_000})[0] == 431
    for address in (silo.said["http"], silo.said["address"]):
        with connect(address) as connection, contextlib.suppress(ConnectionError):
            connection.sendall(random.Random(2).randbytes(20_000))
            while connection.recv(4096):
                pass


def test_idle_and_slow_clients_starve_nobody(silo):
    with contextlib.ExitStack() as stack:
        for address, start in [(silo.said["http"], b"GET /healthz HT"), (silo.said["address"], b"PRI * HT")]:
            for count in range(100):
                stack.enter_context(connect(address)).sendall(start[: count % 2 * 99])
        done = threading.Event()
        stack.callback(done.set)
        method = silo.open_channel().stream_unary("/kernway.silo.v1.Silo/Deliver")
        # These calls never send their requests.
        silent = [method.future(iter(done.wait, True), metadata=silo.credentials()) for _ in range(50)]
        assert silo.describe(channel=silo.open_channel()).types
        assert silo.get("/healthz")[0] == 200
        assert not any(call.done() for call in silent)


def test_a_flood_of_connections_leaves_descriptors_for_the_store_and_passes():
    with serving(GRAINS, "--store", "s.db", start=["prlimit", "--nofile=128"]) as silo:
        silo.tell([7], [5])
        with contextlib.ExitStack() as stack:
            flood = [stack.enter_context(connect(silo.said["address"])) for _ in range(200)]
            assert flood[-1].recv(1) == b""
            assert silo.totals() == {7: 5}
            assert silo.get("/healthz")[0] == 200
        wait_until(lambda: len(list(Path(f"/proc/{silo.process.pid}/fd").iterdir())) < 64)
        assert silo.describe(channel=silo.open_channel()).types


def test_tls_covers_both_ports_and_refuses_the_rest_quietly():
    make_identity("silo")
    make_identity("other")
    for suffix in ("pem", "key"):
        Path(f"saved.{suffix}").write_bytes(
            b"\xef\xbb\xbf" + Path(f"silo.{suffix}").read_bytes().replace(b"\n", b"\r\n")
        )
    with serving(GRAINS, "--tls-certificate", "saved.pem", "--tls-key", "saved.key", ca="silo.pem") as silo:
        silo.tell([7], [5])
        assert silo.get("/healthz", tls=ssl.create_default_context(cafile="silo.pem"))[0] == 200
        for channel in (silo.open_channel("other.pem"), silo.open_channel()):
            assert failure(silo.describe, channel=channel).code() == StatusCode.UNAVAILABLE
        with pytest.raises(ssl.SSLCertVerificationError):
            silo.get("/healthz", tls=ssl.create_default_context(cafile="other.pem"))
        with pytest.raises(ConnectionError):
            silo.get("/healthz")
        assert silo.totals() == {7: 5}
        assert silo.end() == ""


def test_unusable_keys_are_named():
    make_identity("silo")
    make_identity("other")
    make_identity("locked", "-passout", "pass:secret")
    for certificate, key, ca, text in [
        ("silo.pem", "other.key", "silo.pem", "'other.key' is not the key of the certificate 'silo.pem'"),
        ("locked.pem", "locked.key", "silo.pem", "'locked.key' holds no private key without a password"),
        ("silo.key", "silo.pem", "silo.pem", "'silo.key' holds no certificate"),
        ("silo.pem", "silo.key", "other.key", "'other.key' holds no certificate"),
    ]:
        assert text in refusal(
            GRAINS, "--tls-certificate", certificate, "--tls-key", key, "--tls-ca", ca, status=1
        )
