"""No option changes the model, or does nothing, without a word."""

import pandas as pd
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


@pytest.mark.parametrize(
    ("options", "warning"),
    [
        ("--transform log", "--transform applies to none of the rows"),
        ("--kernel matern32 --prior gamma", "--kernel and --prior apply to none"),
        ("--inducing 10", "--inducing apply to none"),
        ("--graph lioness --max-nodes 5", "--max-nodes apply to none"),
        ("--threshold-metric f1", "--threshold-metric applies to none"),
    ],
)
def test_an_option_that_gp_stack_ignores_says_so(cli, options, warning):
    assert warning in cli(f"{FIT} --model gp-stack {options}").stderr


def test_an_option_names_the_rows_that_it_applies_to(cli):
    said = cli(
        "run --dataset simulated --preset recommended --model gp-stack,gp,knn --rule "
        "0.5 --folds 2 --repeats 1 --jobs 1 --transform log --kernel matern32 --seed 1"
    ).stderr
    warnings = [line for line in said.splitlines() if line.startswith("Warning")]
    assert warnings == [
        "Warning: --transform applies only to the rows of gp and knn.",
        "Warning: --kernel applies only to the rows of gp.",
    ]


def test_predict_says_that_the_rank_is_the_models(cli):
    cli(FIT)
    view = simulate(3).views[1]
    pd.DataFrame(view.values, list("abc"), view.features).to_csv("new.csv")
    said = cli("predict model --table new.csv --rank genus --out p.csv").stderr
    assert "--rank does not apply to new.csv" in said
