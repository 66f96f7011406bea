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
        if not (differing := inconsistent(clustered)):
            return clustered
        doubts.append((column.name, next(iter(differing))))
    return replace(tally, doubted_id=doubts[0] if doubts else None)


def inconsistent(tally: Tally) -> dict[str, int]:
    """For each sensitive column, the ids that have two known groups in it. A person may move to the next band."""
    if (clusters := tally.clusters) is None or not clusters.audited:
        return {}
    codes = tally.groups[np.unique(clusters.combination, return_index=True)[1]][clusters.patterns.indices]
    starts = clusters.patterns.indptr[:-1]
    highest, lowest = np.maximum.reduceat(codes, starts), np.minimum.reduceat(np.where(codes < 0, 1e9, codes), starts)
    steps = zip(tally.records.roles.sensitive, (highest - lowest).T, strict=True)
    found = {sensitive.column: int(clusters.alike @ (step > bool(sensitive.cuts))) for sensitive, step in steps}
    return {column: ids for column, ids in found.items() if ids}
