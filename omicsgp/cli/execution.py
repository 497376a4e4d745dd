"""The options that say where work runs. They never change a result."""

import logging
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from omicsgp.cli.options import option

if TYPE_CHECKING:
    from omicsgp.evaluation.executors import Executor


@dataclass(frozen=True)
class ExecutionOptions:
    jobs: Annotated[
        int | None, option("Worker processes [default: one per core].", "N", min=1)
    ] = None
    scheduler: Annotated[
        str | None,
        option("Run on the Dask scheduler at this address instead.", "ADDRESS"),
    ] = None

    def executor(self) -> "Executor":
        from joblib import cpu_count

        from omicsgp.evaluation.cluster import Cluster
        from omicsgp.evaluation.executors import Processes

        if not self.scheduler:
            return Processes(self.jobs or cpu_count())
        # Dask logs a traceback for each attempt to reconnect; a lost scheduler gets one
        # message of our own.
        logging.getLogger("distributed.client").disabled = True
        return Cluster(self.scheduler)
