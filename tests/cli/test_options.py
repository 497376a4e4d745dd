"""No option changes the model, or does nothing, without a word."""

import pytest

from omicsgp import Settings, cross_validate, fit_model, load_model, simulate

FIT = "fit --dataset simulated --views metabolites --out model"


@pytest.mark.parametrize(
    "option", ["--transform log", "--kernel matern32", "--steps 2"]
)
def test_fit_says_when_an_option_changes_its_model(cli, option):
    said = cli(f"{FIT} {option}").stderr
    assert load_model("model").about["configuration"]["model"] == "gp-ensemble"
    assert f"no use for {option.split()[0]}, so the model is gp-ensemble" in said


def test_the_library_says_so_too_and_the_default_is_silent(caplog):
    data = simulate(30, taxa=10, metabolites=5)
    assert fit_model(data).about["configuration"]["model"] == "gp-stack"
    assert not caplog.text
    fit_model(data, Settings.of("recommended", transform="rank"))
    assert caplog.text.count("so the model is gp-ensemble") == 1


def test_run_says_when_a_sampler_moves_the_verdict(caplog):
    few = simulate(24, taxa=10, metabolites=5)
    settings = Settings.of("recommended", samplers="smote", folds=2, repeats=1)

    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cross_validate(few, settings, progress=interrupt)
    assert "the verdict rests on gp-ensemble" in caplog.text
