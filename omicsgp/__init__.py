"""Gaussian process classification of omics data.

Names load on first use, so the command starts quickly.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "AdaLoRAS": "omicsgp.sampling",
    "BootstrapEmbedding": "omicsgp.graphs.estimators",
    "EdgeEmbedding": "omicsgp.graphs.estimators",
    "EnsembleGPClassifier": "omicsgp.gp.sparse_classifiers",
    "SparseGPClassifier": "omicsgp.gp.sparse_classifiers",
    "GPClassifier": "omicsgp.gp.classifier",
    "InputError": "omicsgp.errors",
    "LionessEmbedding": "omicsgp.graphs.estimators",
    "Settings": "omicsgp.settings",
    "cross_validate": "omicsgp.evaluation.run",
    "load_dataset": "omicsgp.datasets.named",
    "Labelling": "omicsgp.datasets.labels",
    "Cluster": "omicsgp.evaluation.cluster",
    "Processes": "omicsgp.evaluation.executors",
    "audit": "omicsgp.evaluation.audit",
    "Policy": "omicsgp.deployment.predicting",
    "fit_model": "omicsgp.deployment.model",
    "load_model": "omicsgp.deployment.model_file",
    "load_tables": "omicsgp.datasets.user_files",
    "open_run": "omicsgp.evaluation.run_folder",
    "predict": "omicsgp.deployment.predicting",
    "save_model": "omicsgp.deployment.model_file",
    "write_report": "omicsgp.report.build",
    "simulate": "omicsgp.datasets.simulated",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'omicsgp' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
