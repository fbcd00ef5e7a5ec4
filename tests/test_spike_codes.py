import itertools

import nir
import numpy as np
import pytest
import tonic
from hypothesis import given
from hypothesis import strategies as st
from spikify.encoders import rate as their_rate
from spikify.encoders.temporal import contrast, deconvolution, global_referenced, latency

from hopfkit import InputError, spikes
from hopfkit.spikes.codes.population import sparse_projection

RNG = np.random.default_rng(0)
WAVES = 0.5 + 0.35 * np.sin(np.arange(400)[:, None] / [7, 13, 29]) + RNG.uniform(-0.04, 0.04, (400, 3))


def times(name, value, **parameters):
    return np.flatnonzero(spikes.make(name, **parameters).encode([value])).tolist()


@pytest.mark.parametrize(
    ("name", "value", "parameters", "expected"),
    [
        ("rate", 0.25, {"steps": 9}, [3, 7]),
        ("ttfs", 0.75, {"steps": 11}, [3]),  # 2.5 rounds up
        ("ttfs", 0, {}, []),
        ("ttfs", 7, {}, [0]),
        ("ttfs-inverse", 0.25, {}, [3]),
        ("ttfs-inverse", 0.05, {}, []),
        ("ttfs-reversed", 0.75, {"steps": 5}, [3]),
        ("phase", 0.75, {"period": 5, "cycles": 3}, [1, 6, 11]),
        ("binary", 11 / 15, {"bits": 4}, [0, 2, 3]),
        ("binary-timing", 11 / 15, {"bits": 4}, [1, 2, 5, 7]),
        ("isi", 0.5, {"d_min": 2, "d_max": 10}, [0, 6]),
        ("burst", 0.5, {}, [0, 2, 4]),
        ("sdr", 0.5, {"neurons": 10, "active": 2}, [4, 5]),
        ("synchrony", 1, {"levels": 3, "neurons": 3, "group": 2, "steps": 2}, [4, 5]),
        ("grf", 0.5, {"neurons": 3, "steps": 5}, [1, 9, 11]),  # responses 0.32, 1 and 0.32
        ("amplitude", 0.5, {"levels": 4}, [2]),
    ],
)
def test_worked_cases(name, value, parameters, expected):
    assert times(name, value, **parameters) == expected


def test_rank_order_gives_ties_to_the_lower_index():
    code = spikes.make("rank", steps=3)
    assert code.decode(code.encode([[2, 9, 2, 1]])).tolist() == [[1, 0, 2, 3]]


def test_hysteresis_stops_chatter():
    chatter = [0.49, 0.51] * 10
    assert [spikes.make("amplitude", levels=2, hysteresis=h).encode(chatter).sum() for h in (0, 0.1)] == [20, 1]


@pytest.mark.parametrize(
    ("name", "bound"),
    {
        "rate": 1 / 16 + 1e-4,
        "ttfs": 1 / 30,
        "ttfs-reversed": 1 / 30,
        "ttfs-inverse": 1 / 3,
        "phase": 1 / 30,
        "binary": 1 / 510,
        "binary-timing": 1 / 510,
        "isi": 1 / 28,
        "burst": 0.1,
        "synchrony": 1 / 30,
        "sdr": 1 / 58,
        "amplitude": 1 / 30,
        "grf": 0.03,
    }.items(),
)
def test_round_trips_stay_within_their_bounds(name, bound):
    code, values = spikes.make(name), np.random.default_rng(1).random((500, 2))
    assert np.abs(code.decode(code.encode(values)) - values).max() <= bound + 1e-9


@pytest.mark.parametrize("name", [name for name in spikes.CODES if name != "rank"])
def test_fitted_codes_follow_a_signal_on_any_scale(name):
    signal = WAVES * 300 - 1000
    code = spikes.fit(name, signal)
    rebuilt = code.decode(code.encode(signal), signal[0])
    assert np.corrcoef(rebuilt[:, 0], signal[:, 0])[0, 1] > (0.6 if name in ("tbr", "mw") else 0.75)


@pytest.mark.parametrize("name", spikes.CODES)
@given(cuts=st.lists(st.integers(0, 60), max_size=6))
def test_block_size_never_changes_the_spikes(name, cuts):
    code, signal = spikes.make(name), WAVES[:60]
    stream = code.stream()
    parts = [stream.push(block) for block in np.split(signal, sorted(cuts))] + [stream.finish()]
    assert np.array_equal(np.concatenate(parts), code.encode(signal))


def test_contrast_codes_equal_spikifys():
    assert np.array_equal(spikes.make("sf", threshold=0.05).encode(WAVES), contrast.step_forward(WAVES, 0.05)[0])
    ours = spikes.make("mw", threshold=0.05, window=5).encode(WAVES)
    assert ours.any() and np.array_equal(ours[5:], contrast.moving_window(WAVES, 5, 0.05)[0][5:])
    theirs, thresholds = contrast.threshold_based_representation(WAVES, 0.5)
    assert np.array_equal(spikes.make("tbr", threshold=thresholds).encode(WAVES)[1:], theirs[:-1])


@pytest.mark.parametrize(
    ("name", "oracle", "threshold"),
    [
        ("hsa", deconvolution.hough_spiker, {}),
        ("mhsa", deconvolution.modified_hough_spiker, {"threshold": 0.1}),
        ("bsa", deconvolution.bens_spiker, {"threshold": 0.7}),
    ],
)
def test_filter_codes_equal_spikifys(name, oracle, threshold):
    theirs, *rest = oracle(WAVES, 9, 0.1, **threshold)
    taps = next(each for each in rest if len(each) == 9).reshape(9, -1)[:, 0]
    assert theirs.any() and np.array_equal(spikes.make(name, taps=taps, **threshold).encode(WAVES), theirs)


def test_window_codes_agree_with_spikifys():
    values = np.random.default_rng(2).random((40, 2))
    held = values.repeat(32, axis=0)
    ours = spikes.make("burst", steps=32, n_max=4, d_min=2, d_max=6).encode(values)
    assert np.array_equal(ours, latency.burst_coding(held, 4, 1, 5, 32))

    ours, theirs = spikes.make("ttfs", steps=32).encode(values), global_referenced.time_to_first_spike(held, 32)
    ours, theirs = (each.reshape(40, 32, 2).argmax(axis=1).ravel() for each in (ours, theirs))
    assert (np.subtract.outer(ours, ours) * np.subtract.outer(theirs, theirs) >= 0).all()

    counts = spikes.make("poisson", steps=100).encode(np.full(2000, 0.1)).reshape(2000, 100).sum(axis=1)
    assert (counts.mean(), counts.var()) == (pytest.approx(10, rel=0.03), pytest.approx(9, rel=0.1))
    assert their_rate.poisson(np.full((20_000, 1), 0.1), 100).mean() == pytest.approx(counts.mean() / 100, rel=0.15)


@pytest.mark.parametrize("seed", range(5))
def test_gagamma_finds_what_brute_force_does(seed):
    code, signal = spikes.make("gagamma", budget=0.35, generations=60), np.random.default_rng(seed).random((12, 1))
    trains = np.array([bits for bits in itertools.product((0, 1), repeat=12) if sum(bits) <= 4]).T
    found = code.encode(signal)
    assert found.sum() <= 4
    best = np.square(code.decode(trains) - signal).sum(axis=0).min()
    assert np.square(code.decode(found) - signal).sum() == pytest.approx(best)


@pytest.mark.parametrize("name", spikes.CODES)
def test_bad_signals_get_an_error_and_empty_ones_no_spikes(name):
    code = spikes.make(name)
    assert code.encode(np.zeros((0, 2))).shape == (0, 2 * code.shape[1])
    assert code.decode(code.encode(np.zeros((0, 2)))).shape == (0, 2)
    for bad, cause in (([0, np.nan], "NaN"), (["a"], "numbers"), (np.zeros((2, 2, 2)), "channels")):
        with pytest.raises(InputError, match=cause):
            code.encode(bad)
    for flat in ([], [3, 3, 3]):
        with pytest.raises(InputError, match="empty or constant"):
            spikes.fit(name, flat)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("ttfs", {"steps": 1}),
        ("ttfs", {"low": 1}),
        ("sf", {"threshold": 0}),
        ("sf", {"treshold": 1}),
        ("isi", {"d_max": 16}),
        ("burst", {"n_max": 9}),
        ("mhsa", {"threshold": 5}),
        ("hsa", {"taps": []}),
        ("synchrony", {"levels": 100}),
    ],
)
def test_impossible_parameters_are_refused(name, parameters):
    with pytest.raises(InputError, match="parameters are"):
        spikes.make(name, **parameters)


def test_each_ecosystem_reads_the_events_back(tmp_path):
    train = spikes.make("sf", threshold=0.05).encode(WAVES)
    events = spikes.Events.of(train, 0.001)
    for suffix in ("npy", "aedat", "nir"):
        events.save(tmp_path / f"a.{suffix}")
    by_address = np.stack([train < 0, train > 0], axis=2).reshape(400, 6)

    to_frames = tonic.transforms.ToFrame((3, 1, 2), n_event_bins=1)
    assert np.array_equal(to_frames(np.load(tmp_path / "a.npy"))[0].reshape(2, 3).T.ravel(), by_address.sum(axis=0))

    version, start, _ = tonic.io.read_aedat_header_from_file(str(tmp_path / "a.aedat"))
    read = tonic.io.get_aer_events_from_file(str(tmp_path / "a.aedat"), version, start)
    assert np.array_equal([read["timeStamp"] // 1000, read["address"]], np.nonzero(by_address))

    data = nir.read_data(tmp_path / "a.nir").nodes["encoder"].observables["spikes"]
    assert np.array_equal(data.to_time_gridded(0.001).data[0], by_address)


def test_near_vectors_share_sparse_bits():
    first, other = np.random.default_rng(3).standard_normal((2, 50))
    codes = sparse_projection(np.array([first, first + 0.1 * other, other]), 400, 20).astype(int)
    assert codes[0].sum() == 20 and codes[0] @ codes[1] > 14 and codes[0] @ codes[2] < 6


def test_familiar_frames_in_a_new_order_raise_the_alarm():
    rng = np.random.default_rng(4)
    tune = rng.random((25, 8))
    detector = spikes.AnomalyDetector(np.tile(tune, (20, 1)))
    assert not detector.push(np.tile(tune, (8, 1)))[1].any()
    assert detector.push(rng.permutation(tune))[1].any()
