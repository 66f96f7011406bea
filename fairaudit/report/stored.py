"""report.json, written and read.

A crowded attribute can have tens of thousands of measurements, whose field names would be most of the file. Those
that did not fail are stored as a list for each field, and come back as ordinary measurements when the file is read.
"""

import json
from collections import defaultdict
from pathlib import Path

from pydantic import ValidationError

from fairaudit.errors import InputError, one_line
from fairaudit.schema import Measurement, PackedMeasurements, Report


def render_json(report: Report) -> bytes:
    crowded = [attribute for attribute in report.attributes if attribute.crowded]
    positions = {(one.name, group.name): index for one in crowded for index, group in enumerate(one.groups)}
    plain: list[Measurement] = []
    sets: dict[object, list[Measurement]] = defaultdict(list)
    for found in report.measurements:
        is_packed = (found.attribute, found.group) in positions and found.verdict != "fail"
        (sets[found.model, found.metric, found.attribute] if is_packed else plain).append(found)
    packed = []
    for members in sets.values():
        columns = {name: [getattr(found, name) for found in members] for name in Measurement.model_fields}
        del columns["group"]
        shared = {name: values[0] for name, values in columns.items() if values.count(values[0]) == len(values)}
        groups = [positions[str(found.attribute), str(found.group)] for found in members]
        varying = {name: values for name, values in columns.items() if name not in shared}
        packed.append(PackedMeasurements(shared=shared, groups=groups, columns=varying))
    stored = report.model_copy(update={"measurements": plain, "packed": packed})
    return stored.model_dump_json(indent=None if crowded else 1).encode()


def read_json(path: Path) -> Report:
    try:
        content = json.loads(path.read_bytes())
        version = content.get("schema_version") if isinstance(content, dict) else None
        if isinstance(version, int) and version > 1:
            raise InputError(f"{path} was written by a later fairaudit (schema {version}). Upgrade to read it.")
        return _unpacked(Report.model_validate(content))
    except InputError:
        raise
    except ValidationError as error:
        problem = error.errors()[0]
        cause = f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
    except (OSError, ValueError, LookupError) as error:
        cause = one_line(error)
    raise InputError(f"cannot read {path} as a report ({cause}). Give the report.json that an audit wrote.")


def _unpacked(report: Report) -> Report:
    groups = {attribute.name: attribute.groups for attribute in report.attributes}
    measurements = list(report.measurements)
    for packed in report.packed:
        for index, position in enumerate(packed.groups):
            fields = packed.shared | {name: values[index] for name, values in packed.columns.items()}
            measurements.append(Measurement(**fields, group=groups[fields["attribute"]][position].name))
    return report.model_copy(update={"measurements": measurements, "packed": []})
