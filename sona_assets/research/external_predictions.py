"""Import external predictions, as from R or a language model, and score them on the published splits."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sona_assets.atomic_write import replace_atomically
from sona_assets.errors import SonaError
from sona_assets.formats.files import add_file_name_to_errors, read_file
from sona_assets.formats.tables import Table, make_name_key, read_table
from sona_assets.modelling.components import EXTERNAL_FEATURES, Experiment
from sona_assets.modelling.evaluation.comparison import Comparison, compare_with_published, get_champion_id
from sona_assets.modelling.evaluation.cross_validation import EvaluationDataset
from sona_assets.modelling.evaluation.grid_search import FoldResult, ResultsByProtocol
from sona_assets.modelling.evaluation.splits import Fold
from sona_assets.modelling.evaluation.training import Trial
from sona_assets.modelling.inference.fitted_model import is_distribution
from sona_assets.settings import NAME_PATTERN
from sona_assets.storage.home import Home
from sona_assets.storage.state import get_external_predictions_path, read_tables
from sona_assets.storage.warehouse import open_warehouse

_PREDICTION_COLUMN_NAMES = ("predicted", "prediction", "predclass", "pred", "predictedspeaker")
_KEY_COLUMNS = ["protocol", "split", "sentence_id"]


def import_predictions(
    home: Home, file: Path, name: str, protocols: list[str]
) -> tuple[list[Comparison], list[str]]:
    """Store the predictions in `file` for the next run. Return champion comparisons, and warnings."""
    if not re.fullmatch(NAME_PATTERN, name):
        raise SonaError(f"{name!r} cannot name an entry. Give --name, of letters, digits and _.")
    with open_warehouse(home) as warehouse:
        champion = get_champion_id(warehouse)
        (run,) = warehouse.fetch_rows("from this_run")
        if run["dataset_version"] is None:
            raise SonaError(
                "The warehouse has no dataset version to store predictions for. Use `sona run` first."
            )
        labels = warehouse.fetch_rows(
            "from speakers where label_position is not null order by label_position"
        )
        speakers = [row["speaker"] for row in labels]
        splits = warehouse.fetch_frame(
            """select protocol, fold::varchar as fold, split, sentence_id, speaker
            from splits inner join sentences using (sentence_id) where split != 'train'"""
        )
        with add_file_name_to_errors(file):
            table = read_table(file.name, read_file(file), "sentence_id")
            rows, warnings = _match_held_out_rows(_parse_rows(table, speakers, protocols), splits)
        rows["predicted"] = np.take(speakers, np.vstack(rows.probabilities).argmax(axis=1))
        test_rows = rows[rows.split == "test"]
        champion_protocols = {
            row["protocol"] for row in warehouse.fetch_rows("from leaderboard where is_champion")
        }
        comparisons = [
            compare_with_published(warehouse, protocol, name, champion, group)
            for protocol, group in test_rows.groupby("protocol")
            if protocol in champion_protocols
        ]
    with replace_atomically(get_external_predictions_path(home, run["dataset_version"], name)) as temp_path:
        rows[[*_KEY_COLUMNS, "probabilities"]].to_parquet(temp_path, index=False)
    return comparisons, table.warnings + warnings


def _parse_rows(table: Table, speakers: list[str], protocols: list[str]) -> pd.DataFrame:
    column_indices = {make_name_key(column): index for index, column in enumerate(table.columns)}
    table.find_column("text", "sentence_id")
    columns = {
        name: [
            cell.strip() if name == "sentence_id" else cell.strip().lower() for cell in table.get_cells(index)
        ]
        for name in (*_KEY_COLUMNS, "fold")
        if (index := column_indices.get(make_name_key(name))) is not None
    }
    rows = pd.DataFrame(columns)
    rows["probabilities"] = list(_parse_probabilities(table, column_indices, speakers))
    if "protocol" in rows:
        return rows[rows.protocol.isin(protocols)] if protocols else rows
    if not protocols:
        raise SonaError("it has no column `protocol`. Name the protocol of its splits with --protocol")
    return pd.concat([rows.assign(protocol=protocol) for protocol in protocols])


def _parse_probabilities(table: Table, column_indices: dict[str, int], speakers: list[str]) -> NDArray:
    """Return the probabilities in `table`, with shape (n_rows, n_speakers).

    They come from one column per speaker, or else from the one-hot encoding of the predicted labels.
    """
    keys = list(map(make_name_key, speakers))
    y_onehot = _parse_predicted_labels(table, column_indices, speakers)
    prefixes = [
        prefix for prefix in ("p", "pred", "prob", "") if all(prefix + key in column_indices for key in keys)
    ]
    if not prefixes or len(set(keys)) < len(keys):
        if y_onehot is None:
            raise SonaError(
                f"it needs a column `predicted`, or one of probabilities for each of: {', '.join(speakers)}"
            )
        return y_onehot
    cells = pd.DataFrame({key: table.get_cells(column_indices[prefixes[0] + key]) for key in keys})
    numbers = cells.replace({",": ".", " ?%": ""}, regex=True).apply(pd.to_numeric, errors="coerce")
    weights = numbers.to_numpy(float)
    if not (is_valid := is_distribution(weights)).all():
        values = "; ".join(cells.iloc[is_valid.argmin()])[:80]
        raise SonaError(
            f"row {is_valid.argmin() + 1} does not give each speaker a number from 0 up: {values}"
        )
    if y_onehot is not None and (conflicts := (weights * y_onehot).sum(axis=1) < weights.max(axis=1)).any():
        raise SonaError(
            f"row {conflicts.argmax() + 1} predicts one speaker, but another is likelier. "
            "Keep either the predictions or the probabilities"
        )
    return weights / weights.sum(axis=1, keepdims=True)


def _parse_predicted_labels(
    table: Table, column_indices: dict[str, int], speakers: list[str]
) -> NDArray | None:
    """Return the one-hot encoding of the predicted speaker column of `table`, or None if it has none."""
    if not (names := [name for name in _PREDICTION_COLUMN_NAMES if name in column_indices]):
        return None
    cells = table.get_cells(column_indices[names[0]])
    labels = {make_name_key(speaker): label for label, speaker in enumerate(speakers)}
    labels |= {speaker: label for label, speaker in enumerate(speakers)}
    predicted_labels = [labels.get(cell, labels.get(make_name_key(cell), -1)) for cell in cells]
    if -1 in predicted_labels:
        row = predicted_labels.index(-1)
        raise SonaError(f"row {row + 1} predicts {cells[row][:40]!r}, not one of: {', '.join(speakers)}")
    return np.eye(len(speakers))[predicted_labels]


def _match_held_out_rows(rows: pd.DataFrame, splits: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Join `rows` to `splits`. Require all test sentences, and either all or no validation sentences."""
    if unknown_protocols := set(rows.protocol) - set(splits.protocol):
        raise SonaError(
            f"the protocol {min(unknown_protocols)!r} is not one of: {', '.join(splits.protocol.unique())}"
        )
    if "fold" in rows and (unknown_folds := set(rows.fold) - set(splits.fold)):
        raise SonaError(
            f"there is no fold {min(unknown_folds)!r}. Folds count from 0, as in the table `splits`"
        )
    if "split" not in rows and "fold" not in rows:  # in five folds, each sentence is tested once
        splits = splits[(splits.split == "test") | (splits.protocol == "random")]
    matched_rows = splits.merge(rows)
    if len(duplicates := matched_rows[matched_rows.duplicated(_KEY_COLUMNS)]):
        raise SonaError(f"it predicts {duplicates.sentence_id.iloc[0]} twice. Give each row its `split`")
    required_rows = splits[splits.protocol.isin(rows.protocol)]
    for (protocol, split), group in required_rows.groupby(["protocol", "split"]):
        provided_ids = set(
            matched_rows.sentence_id[(matched_rows.protocol == protocol) & (matched_rows.split == split)]
        )
        missing_ids = set(group.sentence_id) - provided_ids
        if missing_ids and (split == "test" or provided_ids):
            raise SonaError(
                f"it is missing {len(missing_ids):,} of the {len(group):,} {split} sentences of {protocol}, "
                f"such as {min(missing_ids)}. The table `splits` lists them, with their folds"
            )
    if matched_rows.empty:
        raise SonaError("it has no rows of that protocol")
    ignored_count = len(rows) - len(matched_rows)
    warning = f"{ignored_count:,} rows match no held-out sentence, and were ignored."
    return matched_rows, [warning] if ignored_count else []


def load_external_results(evaluation_dataset: EvaluationDataset, files: list[Path]) -> ResultsByProtocol:
    """Load the prediction `files` for the version of `evaluation_dataset`, and ignore all others."""
    results: ResultsByProtocol = {}
    for file in [file for file in files if file.parent.name == evaluation_dataset.version]:
        experiment = Experiment(EXTERNAL_FEATURES, "none", file.stem)
        for protocol, rows in read_tables([file], "leave it off the leaderboard").groupby("protocol"):
            results[experiment, protocol] = [
                FoldResult(fold, _build_trials(rows, evaluation_dataset.dataset.ids, fold), [], 0)
                for fold in evaluation_dataset.folds[protocol]
            ]
    return results


def _build_trials(rows: pd.DataFrame, ids: list[str], fold: Fold) -> dict[str, Trial]:
    trials = {}
    for split, split_rows in rows.groupby("split"):
        sentence_ids = [ids[row] for row in getattr(fold, split)]
        probabilities = np.vstack(split_rows.set_index("sentence_id").probabilities[sentence_ids])
        trials[split] = Trial({}, {split: probabilities}, np.empty(0, np.intp), 0)
    return trials
