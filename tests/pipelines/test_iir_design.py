"""The designs' responses against SciPy's, over the whole range of settings."""

import subprocess

import numpy as np
import pytest
from pipeline import BUILD, TIMEOUT_SECONDS
from scipy import signal

FAMILIES = {
    "butterworth": "butter",
    "chebyshev1": "cheby1",
    "chebyshev2": "cheby2",
    "elliptic": "ellip",
    "bessel": "bessel",
}
TYPES = ["lowpass", "highpass", "bandpass", "bandstop"]
RATES = [500, 8000, 44100, 48000, 192000, 2.4e6, 61.44e6, 3.2e9]
DEFAULTS = {
    "rate": 48000,
    "type": "lowpass",
    "family": "butterworth",
    "order": 4,
    "low": 1000,
    "high": 0,
    "ripple": 1,
    "attenuation": 60,
    "q": 0,
    "gain": 0,
}
PI = 4 * np.arctan(np.longdouble(1))


def design_all(cases):
    """Each case's sections, or None where it was refused as beyond float64."""
    lines = "\n".join(" ".join(map(str, (DEFAULTS | case).values())) for case in cases)
    printed = subprocess.check_output(
        [BUILD / "tests" / "print-filter", "designs"],
        input=lines,
        text=True,
        timeout=TIMEOUT_SECONDS,
    ).splitlines()
    assert len(printed) == len(cases)
    return [
        None if "cannot hold" in line else np.array([r.split() for r in line.split(";")], float)
        for line in printed
    ]


def warp(frequency, rate):
    return np.tan(PI * np.longdouble(frequency) / rate)


def response(sos, omega):
    """The response at warped frequencies, and the share by which rounding can move it."""
    s = 1j * omega
    columns = sos.astype(np.longdouble).T[:, :, None]
    b, a = (
        (c0 + c1 + c2) + 2 * (c0 - c2) * s + (c0 - c1 + c2) * s * s
        for c0, c1, c2 in (columns[:3], columns[3:])
    )
    size_b, size_a = abs(columns[:3]).sum(axis=0), abs(columns[3:]).sum(axis=0)
    condition = (size_b / abs(b) + size_a / abs(a)).sum(axis=0) * (1 + omega**2)
    return np.prod(b / a, axis=0), np.finfo(float).eps * condition


def probes(case, rng):
    """Frequencies from end to end, crowding towards each edge."""
    edges = warp([case["low"], case.get("high", case["low"])], case["rate"])
    near = 1 + rng.choice([-1, 1], 60) * 10 ** rng.uniform(-5, -0.1, 60)
    anywhere = edges[0] * 10 ** rng.uniform(-3, 3 + float(np.log10(edges[1] / edges[0])), 60)
    inside = rng.uniform(*map(float, edges), 20)
    return np.concatenate([np.outer(edges, near).ravel(), anywhere, inside])


def passband_of(case):
    centre = np.sqrt(np.prod(warp([case["low"], case.get("high", case["low"])], case["rate"])))
    at_nyquist = case["type"] == "highpass" or (case["type"] == "bandstop" and centre < 1)
    return np.array([centre if case["type"] == "bandpass" else 1e30 * at_nyquist])


def prototype_response(case, omega):
    """SciPy's prototype at the mapped frequency. Its digital gain underflows in this sweep."""
    zeros, poles, gain = signal.iirfilter(
        case["order"],
        1,
        case["ripple"],
        case["attenuation"],
        "lowpass",
        analog=True,
        ftype=FAMILIES[case["family"]],
        output="zpk",
    )
    low = warp(case["low"], case["rate"])
    s = 1j * omega / low
    if "high" in case:
        ratio = warp(case["high"], case["rate"]) / low
        s = (s * s + ratio) / (s * (ratio - 1))
    if case["type"] in {"highpass", "bandstop"}:
        s = 1 / s
    return gain * np.prod(s[:, None] - zeros, axis=1) / np.prod(s[:, None] - poles, axis=1)


def random_frequency(rng, rate, lowest):
    distance = np.exp(rng.uniform(np.log(lowest), np.log(rate / 2)))
    return distance if rng.random() < 0.75 else rate / 2 - distance


def random_case(rng, family, kind, order, lowest=None):
    rate = rng.choice(RATES)
    low, high = sorted(
        random_frequency(rng, rate, lowest * rate if lowest else max(0.01, rate * 2e-7))
        for _ in range(2)
    )
    return {
        "rate": rate,
        "type": kind,
        "family": family,
        "order": order,
        "ripple": 10 ** rng.uniform(-2, 0.5),
        # Enough for the order, or SciPy's elliptic modulus rounds to 1.
        "attenuation": rng.uniform(20, 80) + 3 * order,
    } | ({"low": low, "high": high} if "band" in kind else {"low": rng.choice([low, high])})


@pytest.mark.parametrize("family", FAMILIES)
def test_every_order_has_scipys_response_up_to_the_rounding_of_its_coefficients(family):
    rng = np.random.default_rng(1)
    cases = [random_case(rng, family, kind, n) for kind in TYPES for n in range(1, 33)]
    for case, sos in zip(cases, design_all(cases), strict=True):
        if sos is None:
            edges = np.array([case["low"], case.get("high", case["low"])]) / case["rate"]
            assert min(*edges, *(0.5 - edges)) < 1e-5, case
            continue
        omega = probes(case, rng)
        actual, rounding = response(sos, omega)
        # The gain is set in the passband, so the rounding there counts everywhere.
        allowed = 1e-10 + (rounding + response(sos, passband_of(case))[1]) * abs(actual)
        assert np.all(abs(actual - prototype_response(case, omega)) <= allowed), case


@pytest.mark.parametrize("family", FAMILIES)
def test_designs_equal_iirfilters_sections_in_number_and_response(family):
    rng = np.random.default_rng(2)
    cases = [random_case(rng, family, kind, n, 1e-2) for kind in TYPES for n in range(1, 11)]
    for case, sos in zip(cases, design_all(cases), strict=True):
        expected = signal.iirfilter(
            case["order"],
            [case["low"], case["high"]] if "high" in case else case["low"],
            case["ripple"],
            case["attenuation"],
            case["type"],
            ftype=FAMILIES[family],
            output="sos",
            fs=case["rate"],
        )
        omega = probes(case, rng)
        assert sos.shape == expected.shape
        assert np.abs(response(sos, omega)[0] - response(expected, omega)[0]).max() < 1e-8, case


def test_notch_is_iirnotch():
    rng = np.random.default_rng(3)
    cases = [
        {"type": "notch", "low": random_frequency(rng, 48000, 1), "q": q}
        for q in [0, *10 ** rng.uniform(0.01, 3, 50)]
    ]
    for case, sos in zip(cases, design_all(cases), strict=True):
        expected = np.concatenate(signal.iirnotch(case["low"], case["q"] or 30, 48000))
        np.testing.assert_allclose(sos[0], expected, rtol=0, atol=1e-12)


def cookbook(kind, angle, q, gain):
    a, cos, alpha = 10 ** (gain / 40), np.cos(angle), np.sin(angle) / (2 * q)
    if kind == "peak":
        row = [1 + alpha * a, -2 * cos, 1 - alpha * a, 1 + alpha / a, -2 * cos, 1 - alpha / a]
        return np.array(row) / row[3]
    side = 1 if kind == "lowshelf" else -1
    cos, skirt = side * cos, 2 * np.sqrt(a) * alpha
    top, bottom = (a + 1) - (a - 1) * cos, (a + 1) + (a - 1) * cos
    b = [a * (top + skirt), side * 2 * a * ((a - 1) - (a + 1) * cos), a * (top - skirt)]
    row = [*b, bottom + skirt, side * -2 * ((a - 1) + (a + 1) * cos), bottom - skirt]
    return np.array(row) / row[3]


@pytest.mark.parametrize("kind", ["peak", "lowshelf", "highshelf"])
def test_peak_and_shelves_are_the_cookbooks(kind):
    rng = np.random.default_rng(4)
    cases = [
        {"type": kind, "low": random_frequency(rng, 48000, 1), "q": q, "gain": rng.uniform(-40, 40)}
        for q in [0, *10 ** rng.uniform(-1, 1.5, 50)]
    ]
    for case, sos in zip(cases, design_all(cases), strict=True):
        angle = 2 * np.pi * case["low"] / 48000
        expected = cookbook(kind, angle, case["q"] or np.sqrt(0.5), case["gain"])
        np.testing.assert_allclose(sos[0], expected, rtol=1e-12, atol=1e-12)
