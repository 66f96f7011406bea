"""Finding that rows repeat people, where the user named no --id."""

from dataclasses import replace

import numpy as np

from fairaudit.evidence.tally import ALL_IDS_UP_TO, Tally, count
from fairaudit.records.identity import count_ids
from fairaudit.records.records import Records


def count_people(records: Records) -> Tally:
    """The tally, clustered by the first column that is named like a person's id and that behaves like one."""
    tally, doubts = count(records), []
    for column in tally.maybe_repeated:
        if (rows := tally.rows.sum()) <= ALL_IDS_UP_TO and count_ids(records.table, column.key) == rows:
            # Where a column names a person and never repeats, no other is needed.
            break
        clustered = count(records.identified_by(column), tally.coding)
        if (differing := _differing(clustered)) is None:
            return clustered
        doubts.append((column.name, differing))
    return replace(tally, doubted_id=doubts[0] if doubts else None)


def _differing(tally: Tally) -> str | None:
    """A sensitive column in which some id has two known groups. A person may move to the next band of a number."""
    if (clusters := tally.clusters) is None:
        return None
    codes = tally.groups[np.unique(clusters.combination, return_index=True)[1]][clusters.patterns.indices]
    starts = clusters.patterns.indptr[:-1]
    highest, lowest = np.maximum.reduceat(codes, starts), np.minimum.reduceat(np.where(codes < 0, 1e9, codes), starts)
    steps = zip(tally.records.roles.sensitive, (highest - lowest).max(axis=0).tolist(), strict=True)
    return next((sensitive.column for sensitive, step in steps if step > bool(sensitive.cuts)), None)
