"""The command that shows what leakage would do."""

from pathlib import Path
from typing import Annotated

from omicsgp.cli.console import progress_bar, say, say_paragraph, say_table
from omicsgp.cli.data import DataOptions
from omicsgp.cli.options import (
    COST_SETTINGS,
    FOLD_SETTINGS,
    MODEL_SETTINGS,
    Changes,
    Overwrite,
    SettingOptions,
    Title,
    one_configuration,
    option,
)


def audit(
    data: DataOptions,
    given: Annotated[
        Changes, SettingOptions(*MODEL_SETTINGS, *COST_SETTINGS, *FOLD_SETTINGS)
    ],
    shuffles: Annotated[
        int, option(Title.FOLDS, "Label shuffles to average, at least 10.", "N")
    ] = 10,
    out: Annotated[
        Path | None,
        option(
            Title.OUTPUT, "The folder to write [default: results/<name>-audit].", "DIR"
        ),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Show what each kind of leakage would do to one configuration's scores."""
    from omicsgp.evaluation import audit as protocols
    from omicsgp.evaluation.audit_folder import Audit, describe_audit, finished_audit
    from omicsgp.report.audit import reading, write_audit_page

    settings = data.settings(protocols.DEFAULTS | one_configuration(given))
    dataset = data.load(settings)
    more = {} if shuffles == protocols.MIN_SHUFFLES else {"shuffles": shuffles}
    out = out or Path("results") / f"{data.folder_name(dataset, given | more)}-audit"
    about = describe_audit(dataset, settings, shuffles)
    found = None if overwrite else finished_audit(out, about)
    if found is None:
        with progress_bar("cross-validations") as advance:
            found = Audit(
                out.resolve().name,
                about,
                protocols.audit(dataset, settings, shuffles, advance),
            )
        found.save(out)
    write_audit_page(found, out)
    say_table(list(found.table.columns), found.table.to_numpy().tolist())
    for paragraph in reading(found):
        say()
        say_paragraph(paragraph)
    say(f"\nThe audit is in {out}.")
