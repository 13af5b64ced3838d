"""What every model must do, whoever wrote it. Each check in `CHECKS` takes an `Example`.

The checks are arranged to share compiled kernels, since compiling is nearly all of their cost.
"""

import dataclasses
import functools
import pickle
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import bayesjax as bj
from bayesjax._engine.rowwise import Rowwise
from bayesjax._engine.solving.solver import TABLE_ROWS
from bayesjax._inference.bayes_factors.bayes_factor import prior_in_use
from bayesjax._inference.criterion.brc import _expected_loss


@dataclasses.dataclass(frozen=True, eq=False)
class Example:
    """Three data sets of a model, with a null for each."""

    model: type
    fields: dict
    null: list
    #: By default, the model's own.
    prior: Any = None
    #: The inputs in which there is no derivative, such as whole numbers.
    rigid: tuple = ()

    @property
    def inputs(self):
        named = {**self.fields, "null": self.null}
        return {name: np.broadcast_to(x, 3).astype(float) for name, x in named.items()}

    def split(self, inputs):
        return self.model(**{name: inputs[name] for name in self.fields}), inputs["null"]

    @property
    def outputs(self):
        return ("log_bf10", "d") if self.model.has("loss") else ("log_bf10",)

    def result(self, output, inputs):
        data, null = self.split(inputs)
        if output == "d":
            return bj.brc(data, null).statistic
        return bj.bayes_factor(data, null, prior=self.prior).log_bf10

    def results(self, inputs):
        return {output: self.result(output, inputs) for output in self.outputs}

    @functools.cached_property
    def expected(self):
        return self.results(self.inputs)

    @functools.cached_property
    def traced(self):
        """Values and gradients under jit and vmap, with a fourth row whose first field is bad."""
        inputs = {name: np.append(x, x[0]) for name, x in self.inputs.items()}
        inputs[next(iter(self.fields))][3] = np.inf
        values, gradients = {}, {}
        with jax.enable_x64():
            for output in self.outputs:
                both = jax.jit(jax.vmap(jax.value_and_grad(functools.partial(self.result, output))))
                values[output], gradients[output] = both(jax.tree.map(jnp.asarray, inputs))
            return jax.tree.map(np.asarray, (values, gradients))


def _assert_close(found, expected, tolerance):
    for name, values in expected.items():
        assert_allclose(found[name], values, rtol=tolerance, atol=tolerance, err_msg=name)


def numpy_in_gives_float64_out(example):
    for values in example.expected.values():
        assert type(values) is np.ndarray
        assert values.dtype == np.float64
        assert np.isfinite(values).all()


def broadcasts(example):
    inputs = example.inputs
    table = example.results({**inputs, "null": inputs["null"][:, None]})
    assert all(values.shape == (3, 3) for values in table.values())
    _assert_close({name: np.diag(table[name]) for name in table}, example.expected, 1e-12)


def agrees_under_jit_and_vmap(example):
    values = {name: x[:3] for name, x in example.traced[0].items()}
    _assert_close(values, example.expected, 1e-8)


def bad_traced_row_is_nan_alone(example):
    for values in example.traced[0].values():
        assert_array_equal(np.isnan(values), [False, False, False, True])


def gradients_match_finite_differences(example):
    inputs = example.inputs
    for name in inputs.keys() - example.rigid:
        step = 1e-4 * np.where(inputs[name] == 0, 1, np.abs(inputs[name]))
        shifted = [
            example.results({**inputs, name: inputs[name] + k * step}) for k in (-2, -1, 1, 2)
        ]
        for result, gradients in example.traced[1].items():
            change = np.dot([1, -8, 8, -1], [each[result] for each in shifted]) / 12
            assert_allclose(
                gradients[name][:3] * step, change, 1e-5, 1e-10, err_msg=f"{result} in {name}"
            )


def float32_in_gives_float32_out(example):
    rounded = {name: x.astype(np.float32) for name, x in example.inputs.items()}
    found = example.results(jax.tree.map(jnp.asarray, rounded))
    assert all(isinstance(x, jax.Array) and x.dtype == jnp.float32 for x in found.values())
    _assert_close(found, example.results(rounded), 2.0**-23)


def pickles(example):
    data, null = example.split(example.inputs)
    result = bj.bayes_factor(pickle.loads(pickle.dumps(data)), null, prior=example.prior)
    assert_array_equal(pickle.loads(pickle.dumps(result)).log_bf10, example.expected["log_bf10"])


def is_frozen_and_keyword_only(example):
    data, _ = example.split(example.inputs)
    with pytest.raises(dataclasses.FrozenInstanceError):
        setattr(data, next(iter(example.fields)), 1)
    with pytest.raises(TypeError):
        example.model(*example.fields.values())


def names_bad_input(example):
    for name, values in example.inputs.items():
        for bad in (np.nan, np.inf, -np.inf):
            with pytest.raises(ValueError, match=f"{name} must .*{bad} at index 1"):
                example.results({**example.inputs, name: [values[0], bad, values[2]]})
        with pytest.raises(ValueError, match=f"{name} must be a number"):
            example.results({**example.inputs, name: "seven"})
        with pytest.raises(ValueError, match="do not broadcast"):
            example.results({**example.inputs, name: values[:2]})


def names_a_missing_part(example):
    data, null = example.split(example.inputs)
    verbs = {
        "loss": lambda: bj.brc(data, null),
        "log_tails": lambda: bj.p_value(data, null),
        "default_prior": lambda: bj.bayes_factor(data, null),
        "log_tempered_posterior": lambda: bj.bayes_factor(data, null, method="fractional"),
        "log_likelihood_maximum": lambda: bj.bayes_factor(data, null, method="schwarz"),
    }
    if example.model.has("omnibus_log_p_value"):
        del verbs["log_tails"]
    for part, verb in verbs.items():
        if not example.model.has(part):
            with pytest.raises(ValueError, match=f"{part}.*{example.model.__name__} has none"):
                verb()


def formulas_match_the_general_method(example):
    data, null = example.split(example.inputs)
    prior = prior_in_use(data, null, example.prior)
    if list(data.bayes_factor_methods(prior, null, None)):
        general = bj.bayes_factor(data, null, bj.Interval(-np.inf, np.inf), prior).log_bf10
        assert_allclose(example.expected["log_bf10"], general, rtol=1e-8, atol=1e-8)
    if example.model.has("loss") and list(data.criterion_methods()):
        general = Rowwise(_expected_loss.general)(data, null)
        assert_allclose(example.expected["d"], general, rtol=1e-8)


def a_table_matches_rows_by_themselves(example):
    first = {name: x[0] for name, x in example.inputs.items()}
    if "null" not in example.rigid:
        nulls = first["null"] + np.linspace(0, 0.01, TABLE_ROWS)
        found = example.results({**first, "null": nulls})
        expected = {name: x[0] for name, x in example.expected.items()}
        _assert_close({name: x[0] for name, x in found.items()}, expected, 1e-8)


CHECKS = [
    numpy_in_gives_float64_out,
    broadcasts,
    agrees_under_jit_and_vmap,
    bad_traced_row_is_nan_alone,
    gradients_match_finite_differences,
    float32_in_gives_float32_out,
    pickles,
    is_frozen_and_keyword_only,
    names_bad_input,
    names_a_missing_part,
    formulas_match_the_general_method,
    a_table_matches_rows_by_themselves,
]
