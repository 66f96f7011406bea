"""Feather, which is Arrow's file format, and Arrow's stream format."""

import pyarrow as pa

from fairaudit import InputError, SourceRequest, SourceTable
from fairaudit_plugins.sources.columns import with_names
from fairaudit_plugins.sources.signatures import refuse_other_formats


def read_feather(request: SourceRequest) -> SourceTable:
    """The batches go once into a Parquet file, of which each pass reads only the columns that it needs."""
    path, workspace = request.path, request.workspace
    refuse_other_formats(path, "feather", "binary")
    copy = workspace.new_path(".parquet")
    with pa.OSFile(str(path)) as file:
        start = file.read(6)
        file.seek(0)
        if start.startswith(b"FEA1"):
            raise InputError(f"{path.name} is in version 1 of Feather, which Arrow is retiring. Save it in version 2.")
        if start == b"ARROW1":
            whole = pa.ipc.open_file(file)
            batches = map(whole.get_batch, range(whole.num_record_batches))
            reader = pa.RecordBatchReader.from_batches(whole.schema, batches)
        else:
            reader = pa.ipc.open_stream(file)
        with_names(workspace.engine.from_arrow(reader), reader.schema.names).write_parquet(str(copy))
    return SourceTable(frame=workspace.read_parquet([copy]))
