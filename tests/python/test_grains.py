"""Grain types, their keys and messages, against a sequential model."""

import asyncio
import collections
import dataclasses
import pickle
import random
import threading
import tracemalloc
from pathlib import Path

import kernway as kw
import numpy as np
import pytest

SOURCE = Path(__file__).with_name("grain_types.hpp")


@pytest.fixture(scope="module")
def m():
    return kw.load(SOURCE)


@pytest.fixture
def silo():
    with kw.Silo(device="cpu") as silo:
        yield silo


def states(grains, field):
    snapshot = grains.snapshot()
    return dict(zip(snapshot.keys.tolist(), snapshot.states[field].tolist(), strict=True))


class Model:
    def __init__(self):
        self.balances = collections.defaultdict(lambda: 100)
        self.digests = collections.defaultdict(int)
        self.events = collections.defaultdict(list)

    def deposit(self, key, amount, times=1):
        self.balances[key] += amount * times
        self.digests[key] = (self.digests[key] * 31 + amount) % 2**64
        if self.balances[key] < 0:
            self.events[key].append(self.balances[key])


def test_columns_are_read_after_the_launches_that_write_them(m, silo, sample):
    accounts = kw.Grains(silo, m.Account)
    amounts = np.arange(4, dtype="i4")
    sample.invert.submit(amounts[::2], items=2)
    accounts.tell_each(np.zeros(4, "u8"), {"amount": amounts, "times": np.ones(4, "u1")})
    assert states(accounts, "balance") == {0: 100 + 255 + 1 + 253 + 3}


@pytest.mark.parametrize(("seed", "options"), [(1, {}), (2, {"max_active": 5})])
def test_a_random_run_agrees_with_a_sequential_model(m, seed, options):
    chance, model = random.Random(seed), Model()
    all_keys = [0, 2**64 - 1, 2**63, *range(1, 30)]
    heard = collections.defaultdict(list)
    with kw.Silo(device="cpu", max_queued=16, max_batch=8, max_turns=3, shards=2) as silo:
        accounts = kw.Grains(silo, m.Account, **options)
        accounts.subscribe(m.Account.Overdrawn, lambda key, event: heard[key].append(event.balance))
        answers = []
        for _ in range(200):
            key, amount, action = chance.choice(all_keys), chance.randint(-90, 90), chance.randrange(20)
            if action < 8:
                forms = [m.Account.Deposit(amount), {"amount": amount, "times": 1}]
                accounts.tell(key, chance.choice(forms))
                model.deposit(key, amount)
            elif action < 12:
                keys = chance.choices(all_keys, k=20)
                rows = [(chance.randint(-30, 30), chance.randint(0, 3)) for _ in keys]
                accounts.tell_each(np.array(keys, np.uint64), np.array(rows, m.Account.Deposit.dtype))
                for each, row in zip(keys, rows, strict=True):
                    model.deposit(each, *row)
            elif action < 18:
                expected = (model.balances[key], model.digests[key])
                answers.append((accounts.ask(key, m.Account.Balance()), expected))
            elif action == 18:
                silo.flush()
                accounts.tell(key, m.Account.Forward(to=3, amount=amount))
                silo.flush()
                model.balances[key] -= amount
                model.deposit(3, amount)
            else:
                accounts.broadcast(m.Account.Deposit(amount))
                for each in list(model.balances):
                    model.deposit(each, amount)
        silo.flush()
        assert [answer.get() for answer, _ in answers] == [expected for _, expected in answers]
        assert states(accounts, "balance") == model.balances
        assert states(accounts, "digest") == {key: model.digests[key] for key in model.balances}
        assert heard == model.events
        statistics = accounts.statistics()
        assert statistics.active + statistics.evicted == len(model.balances)
        assert (statistics.evictions > 0) == bool(options)
        assert statistics.shards.keys() == {"cpu:0"}
        assert 'kernway_grains{grain="account"' in silo.metrics()


def test_a_module_finds_its_types(m):
    assert sorted(each.grain_name for each in m.grain_types()) == ["account", "boiler", "wide"]
    assert ("Wide" in m, "OldWide" in m) == (True, False)
    assert m.Boiler is m["plant::Boiler"]
    assert m.Boiler.Label is m.Boiler["plant::Label"]
    assert m.Account.dtype.names == ("balance", "digest", "slots")
    assert m.Account.state().slots == [7, 8]
    with pytest.raises(AttributeError, match=r"Acount.*Account"):
        _ = m.Acount
    with pytest.raises(AttributeError, match="no message or event 'Depot'; it has Deposit"):
        _ = m.Account.Depot


def test_fields_that_are_left_out_get_their_cpp_defaults(m):
    assert tuple(m.Account.Deposit(amount=4)) == (4, 1)
    label = m.Boiler.Label(deposits=[{"amount": 1}, {"times": 0}])
    assert (label.owner, label["mode"], label[0]) == ("nobody", "eco", "nobody")
    assert label.deposits == [m.Account.Deposit(1, 2), m.Account.Deposit(6, 0)]
    assert np.asarray(label)["owner"] == b"nobody"
    assert isinstance(label, m.Boiler.Label)
    assert not isinstance(label, m.Account.Deposit)


def test_replies_and_events_keep_their_shape(m, silo):
    boilers = kw.Grains(silo, m.Boiler)
    heard = []
    boilers.subscribe("Label", lambda key, label, stamp: heard.append((key, label, stamp)))
    before = silo.now()
    label = m.Boiler.Label("Zoë", "full")
    assert boilers.ask("küche", label).get() == m.Boiler.Label()
    assert boilers.ask("küche", 2.5).get(timeout=60) is None
    assert boilers.ask("küche", 4).get() == (-1, 2.5, (4, 5), "Zoë")
    silo.flush()
    [(key, event, stamp)] = heard
    assert (key, event) == ("küche", label)
    assert before < stamp < silo.now()
    assert states(boilers, "level") == {"küche": 2.5}


def test_a_value_goes_to_the_one_message_that_it_fits_best(m, silo):
    accounts, wide = kw.Grains(silo, m.Account), kw.Grains(silo, m.Wide)
    accounts.tell(1, collections.namedtuple("Row", "times amount")(2, 3))
    accounts.tell(2, dataclasses.make_dataclass("Row", ["amount", "times"])(5, 2))
    accounts.tell(3, np.array((7, 2), m.Account.Deposit.dtype))
    assert accounts.ask(3, {"index": 1}).get() == 8
    for value in (np.int32(1), np.int64(2), m.Wide["int"](3)):
        wide.tell(-1, value)
    first, second = kw.snapshots(accounts, wide)
    assert sorted(first.states["balance"]) == [106, 110, 114]
    assert (second.keys.tolist(), second.states["sum"].tolist()) == ([-1], [2004])
    assert first.stamp == second.stamp
    for grains, tie in [(wide, 5), (accounts, 5), (accounts, (1, 2)), (accounts, {"amount": 1})]:
        with pytest.raises(kw.ArgumentTypeError, match="more than one message"):
            grains.tell(1, tie)
    for stranger in (None, "text", 1.5, {"colour": 1}, m.Boiler.Label(), m.Account.Overdrawn(1)):
        with pytest.raises(kw.ArgumentTypeError, match="fits no message"):
            accounts.tell(1, stranger)
    with pytest.raises(kw.ArgumentTypeError, match="call it"):
        accounts.tell(1, m.Account.Balance)


@pytest.mark.parametrize(
    "fields", [{"amount": 2**31}, {"amount": 1.5}, {"times": -1}, {"amuont": 1}, {"amount": None}]
)
def test_a_field_that_does_not_fit_is_refused(m, silo, fields):
    with pytest.raises(kw.Error, match=next(iter(fields))):
        m.Account.Deposit(**fields)
    columns = {name: np.array([0, value]) for name, value in fields.items()}
    accounts = kw.Grains(silo, m.Account)
    with pytest.raises(kw.Error, match=next(iter(fields))):
        accounts.tell_each([1, 2], columns, kind=m.Account.Deposit)
    assert len(accounts.snapshot()) == 0


@pytest.mark.parametrize(
    ("name", "good", "bad_keys"),
    [
        ("Account", 1, [-1, 2**64, 1.5, 2.0, "1", None]),
        ("Wide", 1, [2**63, -(2**63) - 1, 0.5]),
        ("Boiler", "a", ["sevenxx", "äääa", "a\0b", "\ud800"]),
    ],
)
def test_a_key_is_never_wrapped_or_cut(m, silo, name, good, bad_keys):
    grains = kw.Grains(silo, m[name])
    first = m[name].messages[0]
    message = first(1) if name != "Boiler" else first()
    for key in bad_keys:
        with pytest.raises(kw.Error, match="the key"):
            grains.tell(key, message)
        for keys in ([good, key], np.array([key]), np.array([good, key], object)):
            with pytest.raises(kw.Error, match="the keys"):
                grains.tell_each(keys, message)
    for keys in ("ab", 3, np.ones((2, 2), int), np.ones(2, bool)):
        with pytest.raises(kw.ArgumentTypeError):
            grains.tell_each(keys, message)
    assert len(grains.snapshot()) == 0


def test_columns_come_in_many_forms(m, silo):
    accounts = kw.Grains(silo, m.Account)
    deposit, amounts = m.Account.Deposit, np.array([1, 2, 3])
    rows = np.array([(1, 1), (2, 1), (3, 1)], deposit.dtype)
    forms = [
        (np.arange(3, dtype=np.uint8), rows),
        (np.arange(6, dtype=">i8")[:3], np.repeat(rows, 2)[::2]),
        (np.arange(3)[::-1], rows[::-1]),
        (range(3), [deposit(each) for each in amounts]),
        (iter([0, 1, 2]), [(1, 1), {"amount": 2}, rows[2]]),
        (kw.Buffer(np.arange(3)), kw.Buffer(rows)),
        ([0, 1, 2], {"amount": amounts}),
        ([0, 1, 2], {"amount": [1, 2, 3], "times": np.ones(3, ">i2")}),
        ([0, 1, 2], amounts.astype([("amount", "i8")])),
        ([0, 1, 2], deposit.array([deposit(1), (2, 1), {"amount": 3}])),
        ([0, 1, 2], deposit.array({"amount": amounts})),
        ([], []),
    ]
    for keys, messages in forms:
        accounts.tell_each(keys, messages, kind="Deposit")
    assert states(accounts, "balance") == {0: 111, 1: 122, 2: 133}
    with pytest.raises(kw.ArgumentError, match="2 and 3 rows"):
        accounts.tell_each([1, 2], rows)
    with pytest.raises(kw.ArgumentTypeError, match="row 1"):
        accounts.tell_each([1, 2], [deposit(1), m.Account.Balance()])

    boilers = kw.Grains(silo, m.Boiler)
    for keys in (["a", "ü"], np.array(["a", "ü"]), np.array([b"a", "ü".encode()], "S8")):
        boilers.tell_each(keys, np.array([0.5, 1.0]))
    boilers.tell_each(["a", "ü"], {"owner": np.array(["x", "y"]), "deposits": np.stack([rows[:2], rows[1:]])})
    assert states(boilers, "level") == {"a": 1.5, "ü": 3.0}
    assert boilers.ask("ü", m.Boiler.Label()).get() == m.Boiler.Label("y", "eco", [(2, 1), (3, 1)])
    with pytest.raises(kw.ArgumentError, match="holds 6"):
        boilers.tell_each(np.array([b"sevenxx"], "S8"), [1.0])


def test_a_long_column_is_numbered_and_not_copied(m, silo):
    wide, source = kw.Grains(silo, m.Wide), silo.producer("source")
    keys, values = np.arange(300_000, dtype=np.uint64) % 1000, np.ones(300_000, np.int32)
    tracemalloc.start()
    wide.tell_each(keys, values, source.number(5))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.nbytes / 4
    assert source.last_admitted() == 300_004
    assert set(states(wide, "sum").values()) == {300}
    with pytest.raises(kw.DuplicateError):
        wide.ask(1, np.int32(1), source.number(9)).get()
    with pytest.raises(kw.ArgumentError, match="64 bits"):
        wide.tell_each(keys, values, source.number(2**64 - 5))
    for number in (0, -1, 2**64, 1.0):
        with pytest.raises(kw.Error, match="number"):
            source.number(number)


def test_a_fault_fails_one_message(m):
    failures = []
    with kw.Silo(device="cpu", on_failure=failures.append) as silo:
        accounts = kw.Grains(silo, m.Account)
        accounts.subscribe(m.Account.Overdrawn, lambda key, event: 1 / 0)
        answer = accounts.ask(1, m.Account.Peek(2))
        for _ in range(2):
            with pytest.raises(kw.KernelError, match="index 2") as caught:
                answer.get()
        assert "slots[peek.index]" in SOURCE.read_text().splitlines()[caught.value.line - 1]
        accounts.tell(2, m.Account.Peek(9))
        accounts.tell(3, m.Account.Deposit(-200))
    assert {(each.grain_name, each.key, type(each.error)) for each in failures} == {
        ("account", 2, kw.KernelError),
        ("account", 3, ZeroDivisionError),
    }


def test_answers_can_be_awaited_and_cancelled(m):
    gate = threading.Event()

    def clock():
        if threading.current_thread() is not threading.main_thread():
            gate.wait(60)
        return 0

    async def main(accounts):
        answers = [accounts.ask(1, m.Account.Peek(index % 2)) for index in range(50)]
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(answers[0], 0.01)
        with pytest.raises(kw.TimeoutError):
            answers[0].get(timeout=0)
        asyncio.get_running_loop().call_later(0.01, gate.set)
        return await asyncio.gather(*answers)

    gate.set()
    with kw.Silo(device="cpu", clock=clock) as silo:
        accounts = kw.Grains(silo, m.Account)
        gate.clear()
        assert asyncio.run(main(accounts)) == [7, 8] * 25


def test_a_grain_type_runs_where_it_cannot_be_compiled(m, run_python, tmp_path):
    label = m.Boiler.Label("me", "full")
    assert len(pickle.dumps(label)) < 2000
    (tmp_path / "sent").write_bytes(pickle.dumps((m.Boiler, label, m.Boiler.Label)))
    script = """
        import pickle, kernway as kw
        boiler, label, label_type = pickle.load(open("sent", "rb"))
        with kw.Silo(device="cpu") as silo:
            boilers = kw.Grains(silo, boiler)
            boilers.tell("a", label)
            print(boilers.ask("a", label_type()).get().mode, label_type().owner)
    """
    result = run_python(script, environment={"KERNWAY_COMPILER": str(tmp_path / "none")})
    assert result.stdout == "full nobody\n"


def test_grains_move_on_when_a_device_is_lost(m, opencl, faults):
    bridge = kw.Bridge(default_backend=opencl.id)
    with kw.Silo(device=bridge, shards=1) as silo:
        wide = kw.Grains(silo, m.Wide)
        wide.tell_each(range(5), np.arange(5, dtype=np.int32))
        silo.flush()
        assert wide.statistics().shards == {opencl.id: 1}
        faults("opencl:lost")
        wide.tell_each(range(5), np.arange(5, dtype=np.int32))
        assert states(wide, "sum") == {key: 2 * key for key in range(5)}
        assert wide.statistics().shards == {"cpu:0": 1}
