"""Built-in, noise and user-defined maps, from name resolution to features."""

import json
import math
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pydantic import TypeAdapter, ValidationError

from luroth import GLSClassifierCV, LurothError, firing_times
from luroth.neuron import parameters
from luroth.neuron.maps import MAPS, load_map, noise, resolve_map
from luroth.neuron.steps import NeuronBatch, compute_orbit
from luroth.utils import seeds
from tests.helpers import reference
from tests.helpers.neurons import extract_features
from tests.helpers.paths import REFERENCE_DATA

B, Q = np.array([(b, q) for b in (0.25, 0.5, 0.55) for q in (0.0, 0.08, 0.25, 0.34, 1.0)]).T


def assert_batches_equal(actual, expected):
    """Assert that two NeuronBatch objects hold the same firing-time step functions."""
    for field in ("offsets", "starts", "times"):
        assert_array_equal(getattr(actual, field), getattr(expected, field), strict=True)


def test_logistic_features_match_reference():
    case = json.loads((REFERENCE_DATA / "logistic.json").read_text())
    params = {"b": case["b"], "q": case["q"], "epsilon": case["eps"], "map": "logistic"}
    actual = extract_features(case["X"], **params, features=case["layout"].split("|"))
    assert_allclose(actual, case["logistic"], rtol=1e-12)


@pytest.mark.parametrize("name", MAPS)
@pytest.mark.parametrize(("epsilon", "max_steps"), [(0.1, 2000), (0.01, 900), (0.1, 5)])
def test_python_map_matches_compiled_map(name, epsilon, max_steps):
    def apply_python_map(z, b):
        return list(reference.iterate_orbit(b, z, 2, name))[1]

    b, q = np.tile([B, Q], 5)  # more than one chunk of orbits
    assert_batches_equal(
        *(
            NeuronBatch.from_params(b, q, epsilon, max_steps, map)
            for map in (apply_python_map, name)
        )
    )


def test_callable_map_is_not_cached():
    def apply_rotation(z, b):
        return (z + angle) % 1

    angle = 0.15
    assert firing_times(0.8, map=apply_rotation) == 2
    angle = 0.31
    assert firing_times(0.8, map=apply_rotation) == 1


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda z, b: 3 * z, r"gives 1.5 at z=0.5, b=0.55"),
        (lambda z, b: z - 1, "gives -0.5"),
        (lambda z, b: math.nan, "gives nan"),
        (lambda z, b: None, "fails with TypeError"),
        (lambda z: z, "fails with TypeError"),
    ],
)
def test_invalid_map_output_is_reported(step, message):
    with pytest.raises(LurothError, match=f"map {__name__}:<lambda> {message}"):
        firing_times(0.5, map=step)


def test_noise_orbit_is_seeded_per_neuron():
    orbits = [seeds.generate_uniform(300, "orbit", b, q) for b, q in zip(B, Q, strict=True)]
    assert_batches_equal(
        NeuronBatch.from_params(B, Q, 0.1, map=noise()), NeuronBatch.from_orbits(orbits, 0.1)
    )
    assert len({compute_orbit(0.55, 0.5, 1, map)[0] for map in (noise(), noise(0), noise(1))}) == 3
    assert (load_map("random"), load_map("random-3")) == (noise(), noise(3))


@pytest.mark.parametrize("map", [noise(2), lambda z, b: (z + b / 3) % 1])
def test_features_use_custom_map_orbit(map):
    points = np.array(compute_orbit(0.55, 0.5, 300, map))
    for x in np.linspace(0, 0.99, 12):
        orbit_prefix = points[: (abs(points - x) < 0.1).argmax()]
        expected = [
            len(orbit_prefix),
            (orbit_prefix > 0.55).sum() / max(1, len(orbit_prefix)),
            orbit_prefix @ orbit_prefix,
        ]
        assert_allclose(
            extract_features([[x]], map=map, features=("time", "rate", "energy"))[0], expected
        )


@pytest.mark.parametrize("name", MAPS)
@pytest.mark.parametrize("number_type", [np.float32, Fraction])
def test_orbit_preserves_number_type(name, number_type):
    points = compute_orbit(number_type("0.55"), number_type("0.3"), 6, name)
    assert {type(z) for z in points} == {number_type}
    assert_allclose(
        np.array(points, float), list(reference.iterate_orbit(0.55, 0.3, 6, name)), atol=1e-4
    )


def test_only_load_map_imports_modules(tmp_path, monkeypatch):
    (tmp_path / "half_maps.py").write_text("def half(z, b):\n    return z / 2\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(LurothError, match="map must be"):
        resolve_map("half_maps:half")
    assert "half_maps" not in sys.modules
    assert load_map("half_maps:half").compute_orbit(0.5, 1.0, 3) == [1, 0.5, 0.25]
    for map_name in ("half_maps:third", "no_such_module:half", "math:pi", "tent", "a b:c"):
        with pytest.raises(LurothError, match=map_name):
            load_map(map_name)


def test_maps_import_without_numba_or_sklearn():
    program = """
import sys, luroth.neuron.maps, luroth.neuron.parameters
assert not {"numba", "sklearn"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    ("name", "annotation", "valid_values", "invalid_values"),
    [
        ("b", parameters.B, [1e-9, 0.999], [0, 1, math.nan]),
        ("q", parameters.Q, [0, 1], [-1e-9, 1.001, math.nan]),
        ("epsilon", parameters.Epsilon, [1e-5, 1], [9e-6, 1.001]),
        ("max_steps", parameters.MaxSteps, [1, 10**7], [0, 1.5, 10**7 + 1]),
    ],
)
def test_config_and_estimator_bounds_match(name, annotation, valid_values, invalid_values):
    validate = TypeAdapter(annotation).validate_python
    for value in valid_values:
        assert validate(value) == parameters.check_number(name, value) == value
    for value in invalid_values:
        with pytest.raises(ValidationError):
            validate(value)
        with pytest.raises(LurothError, match=f"^{name} must"):
            parameters.check_number(name, value)


def test_search_does_not_cache_callable_map():
    def apply_named_map(z, b):
        return MAPS[name].step(z, b)

    rows = np.random.default_rng(0).random((30, 4))
    for name in ("skew-tent", "logistic"):
        callable_scores, built_in_scores = (
            GLSClassifierCV(b=0.3, q=[0.1, 0.2, 0.4], map=map).fit(rows, np.arange(30) % 2).scores_
            for map in (apply_named_map, name)
        )
        assert_array_equal(callable_scores, built_in_scores)
